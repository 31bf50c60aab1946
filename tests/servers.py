"""Real PostgreSQL and RabbitMQ for tests, started through the same code as `ebenezer up`."""

import json
import os
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ebenezer.local.postgres import Postgres
from ebenezer.local.rabbit import Rabbit

VARIABLE = "EBENEZER_TEST_SERVERS"


@dataclass
class Servers:
    home: Path
    postgres: Postgres
    rabbit: Rabbit

    @classmethod
    def at(cls, home, **settings):
        return cls(home, Postgres(home, {"max_connections": "400", **settings}), Rabbit(home))

    def share(self):
        """Write the file that lets other processes use this pair, and return its path."""
        path = self.home / "servers.json"
        path.write_text(json.dumps({"home": str(self.home)}))
        return path

    def make_vhost(self, name):
        """Create a virtual host, and return its AMQP URL."""
        vhost = quote(name, safe="")
        with self.rabbit.management() as api:
            api.put(f"/vhosts/{vhost}").raise_for_status()
            everything = {"configure": ".*", "write": ".*", "read": ".*"}
            api.put(f"/permissions/{vhost}/{self.rabbit.user}", json=everything).raise_for_status()
        return self.rabbit.url_of(vhost)

    def purge_vhost(self, name):
        vhost = quote(name, safe="")
        with self.rabbit.management() as api:
            queues = api.get(f"/queues/{vhost}", params={"disable_stats": "true"}).raise_for_status().json()
            for queue in queues:
                answer = api.delete(f"/queues/{vhost}/{quote(queue['name'], safe='')}/contents")
                # An exclusive queue cannot be purged, and goes with its connection.
                if not queue.get("exclusive") and answer.status_code != 404:
                    answer.raise_for_status()

    def drop_vhost(self, name):
        with self.rabbit.management() as api:
            api.delete(f"/vhosts/{quote(name, safe='')}").raise_for_status()


@contextmanager
def private_servers(**settings):
    """A pair of one's own, which a test may stop, kill and start again. `settings` are PostgreSQL's."""
    with ExitStack() as stack:
        pair = Servers.at(
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ebenezer-test-"))), **settings
        )
        stack.callback(pair.rabbit.kill)
        stack.callback(pair.postgres.stop)  # Killed, it would leave its shared memory behind.
        pair.rabbit.launch()
        pair.postgres.launch()
        pair.postgres.wait_until_ready()
        pair.rabbit.wait_until_ready()
        yield pair


@contextmanager
def servers():
    """The pair that EBENEZER_TEST_SERVERS names, which others use too, or else a new one."""
    if shared := os.environ.get(VARIABLE):
        yield Servers.at(Path(json.loads(Path(shared).read_text())["home"]))
    else:
        # Every test drops a database, which would otherwise wait for a checkpoint to reach the disk.
        with private_servers(fsync="off") as pair:
            yield pair
