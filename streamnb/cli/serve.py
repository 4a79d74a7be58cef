"""The serve command."""

from typing import Annotated, Any

from typer import Option

from streamnb.cli.options import bundled, model_flags
from streamnb.config import load_all


def _spamd(name: str, help: str, metavar: str, **more: Any) -> Any:
    envvar = f"STREAMNB_SPAMD_{name}"
    return Option(help=help, metavar=metavar, envvar=envvar, rich_help_panel="spamd", show_default=False, **more)


@bundled(flags=model_flags)
def serve(
    flags: dict[str, Any],
    host: Annotated[
        str, Option(help="Any but loopback needs STREAMNB_TOKEN.", metavar="ADDRESS", envvar="STREAMNB_HTTP_HOST")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(help="0 picks a free one.", min=0, max=65535, metavar="N", envvar="STREAMNB_HTTP_PORT")
    ] = 8000,
    spamd_port: Annotated[int | None, _spamd("PORT", "Also answer spamc and Exim.", "N", min=0, max=65535)] = None,
    spamd_host: Annotated[str | None, _spamd("HOST", "Default: as --host.", "ADDRESS")] = None,
    spamd_allow: Annotated[
        list[str] | None, _spamd("ALLOW", "Who may connect, such as 10.0.0.0/8. Default: loopback.", "NETWORK")
    ] = None,
    spamd_model: Annotated[str | None, _spamd("MODEL", "Default: the first of the config.", "NAME")] = None,
) -> None:
    """Serve the HTTP API, the dashboard and metrics. Without --kafka, do the worker's job too.

    With several models in the config, one server serves them all.
    """
    from streamnb.server.serve import serve

    serve(
        load_all(**flags),
        host=host,
        port=port,
        spamd_host=spamd_host,
        spamd_port=spamd_port,
        spamd_allow=spamd_allow or (),
        spamd_model=spamd_model,
    )
