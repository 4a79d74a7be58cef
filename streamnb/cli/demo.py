"""The demo command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from streamnb.cli.options import bundled, file_columns, model_flags
from streamnb.files import Columns


@bundled(flags=model_flags, columns=file_columns)
def demo(
    flags: dict[str, Any],
    columns: Columns,
    file: Annotated[
        Path | None, Argument(help="Your own events: JSON Lines, CSV or TSV.", metavar="[FILE]", show_default=False)
    ] = None,
    serve: Annotated[
        bool | None, Option("--serve/--no-serve", help="End on the dashboard. Default: on a terminal.")
    ] = None,
    port: Annotated[int, Option(help="If it is busy, a free one is taken.", min=0, max=65535, metavar="N")] = 8000,
) -> None:
    """See it all work, on example data or on your own file, and end on the live dashboard.

    It makes new models in a temporary folder, or under new names where --store or --kafka is given.
    """
    from streamnb.demo.show import show
    from streamnb.demo.streams import examples, from_file

    show([from_file(file, columns)] if file else examples(), flags, serve=serve, port=port)
