import re
import subprocess

import kubernetes_validate
import pytest
import yaml
from prometheus_client import REGISTRY

from contracts import catalogue, topology
from ebenezer.runtime import metrics
from ebenezer.runtime.settings import Settings
from tests.ops import deployments
from tests.ops.deployments import DEPLOY, SERVICES

OWN_SECRETS = {
    "OWNER_TOKEN": {"coordinator"},
    "AI_KEY": {"news", "notes", "health"},
    "COINGECKO_KEY": {"prices", "health"},
    "SMTP_URL": {"reports"},
    "NTFY_URL": {"health"},
    "NTFY_TOKEN": {"health"},
}


@pytest.fixture(params=[deployments.from_compose, deployments.from_kubernetes])
def containers(request, tmp_path):
    given = deployments.make_secrets(tmp_path) | {f"EBENEZER_{name}": name for name in OWN_SECRETS}
    return request.param(given)


def test_every_manifest_passes_the_kubernetes_schema():
    resources = deployments.overlay("trial")[0] + deployments.overlay("own-servers")[0]
    assert {"Deployment", "NetworkPolicy", "PodDisruptionBudget"} < {one["kind"] for one in resources}
    for resource in {str(one): one for one in resources}.values():
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def test_each_service_has_a_container_that_outlasts_its_drain(containers):
    assert {name: one.arguments for name, one in containers.items()} == {n: ["serve", n] for n in SERVICES}
    for container in containers.values():
        assert container.grace_seconds >= int(container.environment["EBENEZER_GRACE_SECONDS"]) + 5


def test_each_service_gets_only_the_secrets_that_it_needs(containers):
    for secret, needed_by in OWN_SECRETS.items():
        assert {name for name, one in containers.items() if secret in one.environment.values()} == needed_by


def test_every_variable_given_is_a_setting(containers):
    known = {f"EBENEZER_{name.upper()}" for name in Settings.model_fields} | {"TZ"}
    assert {name for container in containers.values() for name in container.environment} <= known


def test_compose_publishes_only_the_pages_and_the_console_on_loopback():
    services = deployments.compose_file()["services"]
    assert {name: one["ports"] for name, one in services.items() if "ports" in one} == {
        "coordinator": ["127.0.0.1:8080:8080"],
        "rabbitmq": ["127.0.0.1:15672:15672"],
    }
    assert all("healthcheck" in service for service in services.values())


def test_every_pod_meets_the_restricted_standard():
    pods = [
        one["spec"]["template"]["spec"]
        for one in deployments.overlay("trial")[0]
        if "template" in one.get("spec", {})
    ]
    assert len(pods) == len(SERVICES) + 2
    for pod in pods:
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        for container in pod["containers"]:
            assert container["securityContext"]["allowPrivilegeEscalation"] is False
            assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
            assert container["resources"]["limits"]["memory"]
            assert container["readinessProbe"]


def test_secrets_are_new_each_time_private_and_never_replaced(tmp_path):
    (tmp_path / "other").mkdir()
    first, other = deployments.make_secrets(tmp_path), deployments.make_secrets(tmp_path / "other")
    assert set(first.values()).isdisjoint(other.values())
    assert (tmp_path / "secrets.env").stat().st_mode & 0o077 == 0
    with pytest.raises(subprocess.CalledProcessError):
        deployments.make_secrets(tmp_path)
    assert first["POSTGRES_PASSWORD"] in (tmp_path / "secrets.env").read_text()


def test_keda_watches_the_queue_of_the_service_that_it_scales():
    served_by = {topology.job_queue(name).name: job.service for name, job in catalogue.JOBS.items()}
    scalers = [one["spec"] for one in deployments.overlay("keda")[0] if one["kind"] == "ScaledObject"]
    watched = [
        (served_by[t["metadata"]["queueName"]], s["scaleTargetRef"]["name"])
        for s in scalers
        for t in s["triggers"]
    ]
    assert watched
    assert all(service == target for service, target in watched)


def test_alert_rules_name_only_metrics_that_exist():
    assert metrics.LEASE_HELD
    families = {family.name for family in REGISTRY.collect()}
    (group,) = yaml.safe_load((DEPLOY / "prometheus/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]:
        (name,) = re.findall(r"ebenezer_\w+", rule["expr"])
        assert name.removesuffix("_total").removesuffix("_bucket") in families
