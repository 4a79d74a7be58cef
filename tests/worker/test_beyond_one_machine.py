"""The worker command on the servers that a company runs: clustered, locked, or not there at all."""

import json
import os
from contextlib import closing

import pytest

from streamnb import Client, config
from streamnb.store import open_store
from tests.faults.rig import Rig
from tests.faults.verdict import violations
from tests.servers import free_port
from tests.servers.redis import Cluster, SecureRedis
from tests.servers.secure_kafka import SecureKafka
from tests.support import batch_counts, command, encode, stored_counts, texts


def send(settings, events):
    with Client(settings) as client:
        client.publish(settings.topics.events, [None] * len(events), encode(events))


def learned(settings):
    with closing(open_store(settings)) as store:
        return stored_counts(store)


def one_line_error(*arguments, **options):
    done = command(*arguments, check=False, **options)
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, done.stdout, line[:10]) == (1, b"", "streamnb: ")
    return line


def test_one_worker_serves_several_models_which_spread_over_a_cluster(kafka, model_name, tmp_path):
    models = [f"{model_name}-{n}" for n in range(4)]
    with Cluster() as cluster:
        file = tmp_path / "streamnb.toml"
        sections = "".join(f"[models.{model}]\n" for model in models)
        file.write_text(f'kafka = "{kafka.address}"\nstore = "{cluster.url}"\nkind = "multinomial"\n{sections}')
        for seed, settings in enumerate(config.load_all(file)):
            send(settings, texts(200, seed))
        command("worker", "--config", file, "--until-idle")
        for seed, settings in enumerate(config.load_all(file)):
            assert learned(settings) == batch_counts(texts(200, seed))


def test_workers_outlast_the_restart_of_every_cluster_node(kafka, model_name, tmp_path):
    with Cluster() as cluster, Rig(kafka, cluster.url, model_name, tmp_path) as rig:
        rig.start()
        rig.await_progress()
        for node in cluster.nodes:
            node.kill()
        rig.until(lambda: "cannot reach" in rig.workers[0].said, "the outage")
        for node in cluster.nodes:
            node.start()
        rig.await_progress()
        rig.drain()
        assert violations(rig) == []


@pytest.mark.parametrize("rdkafka", [{"group.protocol": "consumer"}, {"partition.assignment.strategy": "range"}])
def test_the_other_group_protocols(kafka, redis_server, model_name, tmp_path, rdkafka):
    with Rig(kafka, redis_server.url, model_name, tmp_path, rdkafka=rdkafka) as rig:
        rig.start()
        rig.await_progress()
        second = rig.start()
        rig.until(lambda: "taking on" in second.said, "the second worker's share")
        rig.workers.pop(0).stop()
        rig.drain()
        assert violations(rig) == []


def test_redis_with_a_password_and_tls(kafka, model_name, tmp_path):
    with SecureRedis() as server, Rig(kafka, server.url, model_name, tmp_path) as rig:
        rig.feed(300)
        assert server.password not in rig.catch_up().said
        assert violations(rig) == []
        refusal = one_line_error("stats", "--store", server.url.replace(server.password, "not-the-secret"))
        assert "check the user and password" in refusal and "not-the-secret" not in refusal
        assert "certificate" in one_line_error("stats", "--store", server.url.partition("?")[0])


@pytest.mark.parametrize("url", ["redis://{}", "redis+sentinel://{}/mail?sentinel_password=hush", "redis+cluster://{}"])
def test_a_redis_that_is_not_there(url):
    address = f"127.0.0.1:{free_port()}"
    line = one_line_error("stats", "--store", url.format(f":hush@{address}"))
    assert address in line and "correct --store" in line and "hush" not in line


def test_a_broker_that_is_not_there():
    address = f"127.0.0.1:{free_port()}"
    assert f"cannot reach Kafka at {address}" in one_line_error("worker", "--kafka", address)


def test_kafka_with_sasl_and_tls_and_no_right_to_create_topics(redis_server, model_name, tmp_path, monkeypatch):
    with SecureKafka() as broker:
        file, secret = tmp_path / "streamnb.toml", broker.passwords["app"]
        settings = {"kafka": broker.address, "store": redis_server.url, "model": model_name, "kind": "multinomial"}
        login = broker.app_settings | {"sasl.password": "${KAFKA_PASSWORD}"}
        settings |= {f'rdkafka."{name}"': value for name, value in login.items()}
        file.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
        monkeypatch.setenv("KAFKA_PASSWORD", secret)
        loaded, work = config.load(file), ("worker", "--config", file, "--until-idle")
        topics = [*loaded.inputs, loaded.topics.predictions, loaded.topics.outcomes, loaded.topics.rejects]

        wrong = one_line_error(*work, env=os.environ | {"KAFKA_PASSWORD": "not-the-secret"})
        assert "check the [rdkafka] login" in wrong and "not-the-secret" not in wrong
        forbidden = one_line_error(*work)
        assert "will not let us create topics" in forbidden and all(topic in forbidden for topic in topics)
        for topic in topics:
            broker.create_topic(topic)
        events = texts(100)
        send(loaded, [{"id": event["id"], "text": event["text"]} for event in events])
        send(loaded, [{"id": event["id"], "label": event["label"]} for event in events])
        done = command(*work)
        assert learned(loaded) == batch_counts(events)
        assert secret not in forbidden + done.stderr.decode() + done.stdout.decode()
