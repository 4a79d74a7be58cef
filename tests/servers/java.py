"""Command lines for the programs in Apache Kafka's jars."""

from pathlib import Path

from tests.servers.process import Missing, require

JARS = Path(__file__).parents[1] / "kafka" / "jars"

QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms256m", "-Xmx768m")
FULL_SPEED = ("-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-Xms1g", "-Xmx1g")  # as Apache's start script has it
LOGGING = (
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # announces the start
)


def java(options=QUICK_START):
    """The command up to the name of the main class."""
    if not any(JARS.glob("kafka_*.jar")):
        raise Missing("Kafka's jars are missing: run `make kafka` (needs Java 17 and Maven)")
    return [require("java"), *options, *LOGGING, "-Djava.net.preferIPv4Stack=true", "-cp", str(JARS / "*")]


def write_properties(path, properties):
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
