"""Redis: alone, behind a password and TLS, watched by Sentinel, and as a Cluster."""

import secrets
from contextlib import ExitStack
from urllib.parse import urlencode

import redis

from tests.servers.process import HOST, Server, free_port, require, wait_until
from tests.servers.tls import make_certificates


class Redis(Server):
    """A durable server. Arguments go to its command line and win: `Redis("--maxmemory", "8mb")`."""

    ready_line = "Ready to accept connections"

    def __init__(self, *extra_args):
        self._program = require("redis-server")
        self._extra_args = [str(argument) for argument in extra_args]
        self.port = free_port()

    @property
    def url(self):
        return f"redis://{HOST}:{self.port}/0"

    def client(self, **options):
        """A new redis-py client; `options` are those of `from_url`, such as `decode_responses`."""
        return redis.Redis.from_url(self.url, **options)

    def settings(self):
        return {
            "bind": HOST,
            "port": self.port,
            "appendonly": "yes",
            "rdbcompression": "no",
            "save": '""',
            "maxmemory-policy": "noeviction",
            "repl-diskless-sync-delay": 0,
        }

    def configure(self, settings):
        """Add settings to the server's file, for its next start."""
        with (self.folder / "redis.conf").open("a") as file:
            file.writelines(f"{name} {value}\n" for name, value in settings.items())

    def prepare(self):
        self.configure(self.settings())

    def command(self):
        return [self._program, self.folder / "redis.conf", *self._extra_args]


class PasswordRedis(Redis):
    """Asks for `password`, which `url` includes."""

    def __init__(self, *extra_args):
        super().__init__(*extra_args)
        self.password = secrets.token_hex(12)

    @property
    def url(self):
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def settings(self):
        return super().settings() | {"requirepass": self.password}


class SecureRedis(PasswordRedis):
    """Asks for `password` and speaks only TLS, with a certificate signed by the file `ca`. `url` includes both."""

    @property
    def url(self):
        return f"rediss://:{self.password}@{HOST}:{self.port}/0?{urlencode({'ssl_ca_certs': self.ca})}"

    def prepare(self):
        self.ca, certificate, key = make_certificates(self.folder)
        tls = {"tls-cert-file": certificate.name, "tls-key-file": key.name, "tls-auth-clients": "no"}
        self.configure(self.settings() | tls | {"port": 0, "tls-port": self.port})


class _Watcher(Redis):
    ready_line = "+monitor"

    def __init__(self, service, primary):
        super().__init__("--sentinel")
        self._watch = {
            f"sentinel monitor {service}": f"{HOST} {primary.port} 1",
            f"sentinel down-after-milliseconds {service}": 2000,
            f"sentinel failover-timeout {service}": 5000,
        }

    def settings(self):
        return {"bind": HOST, "port": self.port} | self._watch


class _Group:
    """Several servers that start and end together."""

    def assemble(self, start):
        raise NotImplementedError

    def __enter__(self):
        with ExitStack() as servers:
            self.assemble(servers.enter_context)
            self._servers = servers.pop_all()
        return self

    def __exit__(self, *exception):
        self._servers.close()


class Sentinel(_Group):
    """A `primary`, its `replica`, and one sentinel on `port` that knows them as `service`."""

    service = "streamnb"

    def assemble(self, start):
        self.primary = start(Redis())
        self.replica = start(Redis())
        # Set on the running server: on its command line, the role would come back with every restart.
        self.replica.client().replicaof(HOST, self.primary.port)
        self.replica.client().config_rewrite()
        wait_until(lambda: self.replica.client().info()["master_link_status"] == "up", "the replica to connect")
        self.watcher = start(_Watcher(self.service, self.primary))
        self.port = self.watcher.port
        self.settle()

    @property
    def url(self):
        return f"redis+sentinel://{HOST}:{self.port}/{self.service}"

    def client(self, **options):
        """A new redis-py client that follows the primary."""
        return redis.Sentinel([(HOST, self.port)]).master_for(self.service, **options)

    def cut_replication(self):
        """Make the next failover lose every write from now on.

        Fail over within 20 s: Sentinel does not promote a replica that has been cut off for longer.
        """
        self.primary.client().execute_command("ACL", "SETUSER", "default", "-psync", "-sync")
        self.primary.client().client_kill_filter(_type="replica")

    def failover(self):
        """Crash the primary, wait until Sentinel has promoted the replica, and bring the old primary back under it."""
        self.primary.kill()
        self.primary, self.replica = self.replica, self.primary
        watcher = self.watcher.client()
        wait_until(lambda: watcher.sentinel_master(self.service)["port"] == self.primary.port, "the failover")
        self.replica.configure({"replicaof": f"{HOST} {self.primary.port}"})
        self.replica.start()
        self.settle()

    def settle(self):
        """Wait until the replica could take over. On a busy machine, Sentinel may have swapped the two by itself."""
        watcher = self.watcher.client()

        def can_take_over():
            if watcher.sentinel_master(self.service)["port"] != self.primary.port:
                self.primary, self.replica = self.replica, self.primary
            if not any(each["flags"] == "slave" for each in watcher.sentinel_slaves(self.service)):
                return False
            try:
                return self.replica.client().info("replication").get("master_link_status") == "up"
            except redis.ConnectionError:  # it is loading
                return False

        wait_until(can_take_over, "Sentinel to see a healthy replica")


class _Node(Redis):
    def __init__(self):
        self.bus_port = free_port()
        super().__init__("--cluster-enabled", "yes", "--cluster-port", self.bus_port)


class Cluster(_Group):
    """Three primaries, `nodes`, on `ports`, each with a third of the slots."""

    SLOTS = ((0, 5460), (5461, 10922), (10923, 16383))

    def assemble(self, start):
        self.nodes = [start(_Node()) for _ in self.SLOTS]
        self.ports = [node.port for node in self.nodes]
        clients = [node.client() for node in self.nodes]
        for index, (client, slots) in enumerate(zip(clients, self.SLOTS, strict=True)):
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            for other in self.nodes[:index]:
                client.execute_command("CLUSTER", "MEET", HOST, other.port, other.bus_port)
        wait_until(lambda: all(each.cluster("INFO")["cluster_state"] == "ok" for each in clients), "the cluster")

    @property
    def url(self):
        return "redis+cluster://" + ",".join(f"{HOST}:{port}" for port in self.ports)

    def client(self, **options):
        """A new redis-py client of the whole cluster."""
        return redis.RedisCluster(HOST, self.ports[0], **options)
