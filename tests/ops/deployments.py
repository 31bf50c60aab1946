"""What compose and Kubernetes would give each service, read from the files in deploy/."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import yaml
from dotenv import dotenv_values

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
SERVICES = sorted(path.parent.name for path in (ROOT / "services").glob("*/main.py"))


class Container(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    grace_seconds: int


def make_secrets(folder):
    subprocess.run([DEPLOY / "make-secrets", folder / "secrets.env"], check=True)
    return dotenv_values(folder / "secrets.env")


def compose_file():
    return yaml.safe_load((DEPLOY / "compose.yaml").read_text())


def from_compose(given):
    def fill(reference):
        name, how, otherwise = reference.groups()
        assert how == "-" or name in given, otherwise
        return given.get(name, otherwise)

    return {
        name: Container(
            service["command"],
            {k: re.sub(r"\$\{(\w+):([-?])(.*?)}", fill, v) for k, v in service["environment"].items()},
            int(service["stop_grace_period"].removesuffix("s")),
        )
        for name, service in compose_file()["services"].items()
        if "build" in service
    }


def overlay(folder):
    """Its resources and its ConfigMap's literals. Ours use no patches, so no kustomize is needed."""
    folder = DEPLOY / "kubernetes" / folder
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    assert not any(key.startswith("patches") for key in kustomization)
    resources, settings = [], {}
    for path in (folder / name for name in kustomization["resources"]):
        if path.is_dir():
            resources, settings = overlay(path)
        else:
            resources += yaml.safe_load_all(path.read_text())
    for generator in kustomization.get("configMapGenerator", []):
        settings |= dict(literal.split("=", 1) for literal in generator.get("literals", []))
    return resources, settings


def from_kubernetes(secret, folder="own-servers"):
    resources, settings = overlay(folder)
    containers = {}
    for deployment in (resource for resource in resources if resource["kind"] == "Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        assert container["envFrom"][0] == {"configMapRef": {"name": "ebenezer"}}
        environment = dict(settings)
        for variable in container["env"]:
            reference = variable["valueFrom"]["secretKeyRef"]
            if reference["key"] in secret or not reference.get("optional"):
                environment[variable["name"]] = secret[reference["key"]]
        grace = pod["terminationGracePeriodSeconds"]
        containers[deployment["metadata"]["name"]] = Container(container["args"], environment, grace)
    return containers
