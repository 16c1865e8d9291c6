"""shollkit users"""

import csv
import math
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shollkit.cli.console import tell
from shollkit.cli.serve import Data
from shollkit.errors import InputError
from shollkit.settings.section import require_positive
from shollkit.settings.service import GB, Service

if TYPE_CHECKING:
    from shollkit.service.storage.accounts import Accounts

users = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Manage the service's users, and see what they use. Changes take effect at once, even while it runs.",
)
Name = Annotated[str, typer.Argument(help="The user: a person or a lab. Those who share a name share their jobs.")]


def _accounts(data: Path, create: bool = False) -> "Accounts":
    from shollkit.service.storage.accounts import Accounts
    from shollkit.service.storage.database import Database

    return Accounts(Database(data, create=create))


@users.command()
def add(name: Name, data: Data = Service.data) -> None:
    """Add a user, and print their token."""
    token = _accounts(data, create=True).add(name)
    tell(f"Added {name} to the service in {data}. Their token is shown only now:")
    print(token)


@users.command()
def token(name: Name, data: Data = Service.data) -> None:
    """Print another token for a user. Their other tokens still work."""
    print(_accounts(data).new_token(name))


@users.command("list")
def list_users(data: Data = Service.data) -> None:
    """List the users, with their tokens' numbers, their disk and their folders."""
    accounts = _accounts(data)
    for name in accounts.names():
        tokens = [f"{number} (made {date.fromtimestamp(made)})" for number, made in accounts.tokens(name).items()]
        print(name)
        print(f"  tokens: {', '.join(tokens) or 'none'}")
        print(f"  disk: {_disk(accounts, name)}")
        print(f"  roots: {', '.join(map(str, accounts.roots(name))) or 'none'}")


@users.command()
def revoke(
    name: Name,
    token: Annotated[int | None, typer.Option(metavar="NUMBER", help="Only this token, as `list` numbers it.")] = None,
    data: Data = Service.data,
) -> None:
    """End a user's tokens, and sign out their browsers. Their jobs are kept."""
    tell(f"Tokens revoked for {name}: {_accounts(data).revoke(name, token)}")


@users.command()
def roots(
    name: Name,
    add: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Let them submit what is in this folder.")
    ] = None,
    remove: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="Take this folder away again.")] = None,
    data: Data = Service.data,
) -> None:
    """Show or change the folders on the server from which a user may submit studies."""
    accounts = _accounts(data)
    for folder in remove or []:
        accounts.withdraw(name, folder)
    for folder in add or []:
        accounts.grant(name, folder)
    for folder in accounts.roots(name):
        print(folder)


@users.command()
def quotas(
    name: Annotated[str | None, typer.Argument(help="The user. Leave it out to see them all.")] = None,
    disk_gb: Annotated[float | None, typer.Option(metavar="N", help="Give them this much disk.")] = None,
    default: Annotated[bool, typer.Option("--default", help="Go back to the --disk-gb of `shollkit serve`.")] = False,
    data: Data = Service.data,
) -> None:
    """Show or change the disk that a user's jobs may take."""
    accounts = _accounts(data)
    if default or disk_gb is not None:
        if name is None or (default and disk_gb is not None):
            raise InputError("name one user, and give either --disk-gb or --default")
        require_positive("--disk-gb", disk_gb)
        accounts.set_quota(name, None if disk_gb is None else math.ceil(min(disk_gb, GB) * GB))
    for user in [accounts.known(name)] if name else accounts.names():
        print(f"{user}: {_disk(accounts, user)}")


@users.command()
def usage(data: Data = Service.data) -> None:
    """Print what each lab has used in each month, as CSV. Deleting a job does not take it off."""
    from shollkit.service.storage.database import Database
    from shollkit.service.storage.usage import USAGE_COLUMNS, usage_rows

    csv.writer(sys.stdout, lineterminator="\n").writerows([USAGE_COLUMNS, *usage_rows(Database(data))])


@users.command()
def status(data: Data = Service.data) -> None:
    """Show the queue and the disk."""
    from shollkit.service.overview import overview
    from shollkit.service.storage.database import Database

    print(*overview(Database(data)), sep="\n")


def _disk(accounts: "Accounts", name: str) -> str:
    from shollkit.study.bounds import size_text

    quota = accounts.quota(name)
    return f"{size_text(accounts.disk_used(name))} used of {'the default quota' if quota is None else size_text(quota)}"
