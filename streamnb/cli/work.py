"""The worker command."""

from typing import Annotated, Any

from typer import Option

from streamnb.cli.options import bundled, model_flags
from streamnb.config import load_all


@bundled(flags=model_flags)
def worker(
    flags: dict[str, Any],
    only: Annotated[
        list[str] | None, Option(help="Consume only events, only feedback, or only this topic.", metavar="TOPIC")
    ] = None,
    until_idle: Annotated[bool, Option("--until-idle", help="Exit once the group has caught up.")] = False,
    accept_gap: Annotated[
        bool, Option("--accept-gap", help="Go on although the log and the model no longer fit together.")
    ] = False,
    monitor_port: Annotated[int | None, Option(help="Serve /healthz and /metrics there.", metavar="N")] = None,
    monitor_host: Annotated[
        str | None, Option(help="Default: 127.0.0.1. Any other needs STREAMNB_TOKEN.", metavar="ADDRESS")
    ] = None,
) -> None:
    """Consume events and feedback, classify, learn and publish. SIGTERM finishes the batch and exits.

    With several models in the config, one worker serves them all.
    """
    from streamnb.process import work

    work(
        load_all(**flags),
        only=only,
        until_idle=until_idle,
        accept_gap=accept_gap,
        monitor_host=monitor_host,
        monitor_port=monitor_port,
    )
