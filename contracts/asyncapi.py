"""The messages and their routes as an AsyncAPI document."""

from typing import Any, get_args

from pydantic.json_schema import models_json_schema

from contracts.catalogue import JOBS
from contracts.messages import Message, RunSteps
from contracts.topology import ALERTS, DUES, EXCHANGE, RESULTS, STOPS, job_queue

_JOB = "{job}"
_QUEUES = (DUES, job_queue(_JOB), RESULTS, ALERTS, STOPS)


def document(version: str) -> dict[str, Any]:
    kinds = get_args(Message)
    _, schemas = models_json_schema(
        [(kind, "serialization") for kind in kinds], ref_template="#/components/schemas/{model}"
    )
    channels, operations = {}, {}
    for kind in kinds:
        for name in get_args(kind.model_fields["type"].annotation):
            key = f"{name}.{_JOB}" if kind is RunSteps else name
            [queue] = [queue for queue in _QUEUES if key in queue.bindings]
            exchange = {"name": EXCHANGE, "type": "topic", "durable": True}
            channels[name] = {
                "address": key,
                "messages": {kind.__name__: {"$ref": f"#/components/messages/{kind.__name__}"}},
                "bindings": {"amqp": {"is": "routingKey", "exchange": exchange}},
            } | ({"parameters": {"job": {"examples": list(JOBS)}}} if kind is RunSteps else {})
            operations[name] = {
                "action": "receive",
                "channel": {"$ref": f"#/channels/{name}"},
                "summary": f"From the queue {queue.name}." if queue.name else "From each worker's own queue.",
            }
    messages = {
        kind.__name__: {
            "summary": kind.__doc__,
            "correlationId": {"location": "$message.payload#/correlation_id"},
            "payload": {"$ref": f"#/components/schemas/{kind.__name__}"},
        }
        for kind in kinds
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Ebenezer", "version": version},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages, "schemas": schemas["$defs"]},
    }
