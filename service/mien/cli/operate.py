"""Commands that work on a data folder."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.answers import print_answer
from mien.cli.common import Data, ExistingPath
from mien.core.errors import BadInput

app = typer.Typer()
Host = Annotated[str | None, typer.Option(show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(show_default="8000")]


@app.command()
def serve(data: Data = None, host: Host = None, port: Port = None) -> None:
    """Run the service and its console."""
    from mien.api.app import serve
    from mien.settings import load_settings

    serve(load_settings(data=data, host=host, port=port))


@app.command()
def demo(data: Data = None, host: Host = None, port: Port = None) -> None:
    """Serve a few drawn people from a data folder of their own, and find one in other clothes."""
    from platformdirs import user_data_path

    from mien.api.app import serve
    from mien.demo.tour import tour
    from mien.settings import load_settings

    settings = load_settings(data=data or user_data_path("mien-demo"), host=host, port=port)
    # Whatever the environment says, drawn people never go into a real gallery.
    settings = settings.model_copy(update={"database_url": None, "url": None})
    serve(settings, once_ready=lambda: tour(settings, print_answer), log_requests=False)


@app.command()
def worker(data: Data = None) -> None:
    """Run update jobs for a service on the same data folder or database."""
    from mien.settings import load_settings
    from mien.updates.worker import work_until_stopped

    work_until_stopped(load_settings(data=data, train=True))


@app.command()
def backup(file: Path, data: Data = None) -> None:
    """Write all stored data to one file, also while the service runs."""
    from mien.settings import load_settings
    from mien.store.backup import back_up
    from mien.store.database import DATABASE_FILE, Database

    settings = load_settings(data=data)
    if settings.database_url is None and not (settings.data / DATABASE_FILE).exists():
        raise BadInput(f"{settings.data} holds no Mien data. Give the server's --data folder.")
    with closing(Database.open(settings)) as database:
        back_up(database, file)
    print(f"Saved {file}. It holds biometric data, and later erasures do not reach it.")


@app.command()
def restore(file: ExistingPath, data: Data = None) -> None:
    """Load a backup into a new data folder or an empty database."""
    from mien.settings import load_settings
    from mien.store.backup import restore
    from mien.store.database import locked_database

    settings = load_settings(data=data)
    with locked_database(settings) as database:
        restore(file, database, settings.data)
    print("Restored. Start `mien serve`.")
