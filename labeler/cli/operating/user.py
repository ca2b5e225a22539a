"""`labeler user`: accounts, sign-in links and API tokens."""

import click

from labeler.cli.installation import link_address, open_installation, public_address
from labeler.cli.terminal import print_table

_ROLES = click.Choice(["manager", "annotator", "viewer"], case_sensitive=False)
_ROLE_HELP = "An annotator answers, a viewer reads results, and a manager runs every project."
_projects_option = click.option(
    "--project", "projects", metavar="NAME", multiple=True, help="A project to join. Repeatable."
)


@click.group()
def user() -> None:
    """Manage people and their tokens."""


@user.command()
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help=_ROLE_HELP)
@_projects_option
def add(name: str, role: str, projects: tuple[str, ...]) -> None:
    """Add a person, and print a sign-in link that works once."""
    from labeler.service.access import OPERATOR
    from labeler.service.people import accounts, links, members
    from labeler.service.projects.managing import get_project

    site = open_installation()
    for project in projects:
        get_project(site, OPERATOR, project)
    accounts.add_user(site, OPERATOR, name, role)
    for project in projects:
        members.add_member(site, OPERATOR, project, name)
    click.echo(link_address(public_address(site), links.sign_in_link(site, OPERATOR, name)))


@user.command()
@click.argument("name")
@click.option(
    "--reset", is_flag=True, help="Also end their password or single sign-on, and their tokens."
)
def link(name: str, reset: bool) -> None:
    """Print a new sign-in link for a person."""
    from labeler.service.access import OPERATOR
    from labeler.service.people.links import sign_in_link

    site = open_installation()
    click.echo(link_address(public_address(site), sign_in_link(site, OPERATOR, name, reset=reset)))


@user.command()
@click.option("--role", type=_ROLES, default="annotator", show_default=True, help=_ROLE_HELP)
@_projects_option
def invite(role: str, projects: tuple[str, ...]) -> None:
    """Print a link with which one person makes their own account."""
    from labeler.service.access import OPERATOR
    from labeler.service.people import links

    site = open_installation()
    click.echo(link_address(public_address(site), links.invite(site, OPERATOR, role, projects)))


@user.command()
@click.argument("name")
@click.option("--name", "token_name", default="", help="What the token is for.")
@click.option("--days", type=int, help="Have it expire after so many days.")
def token(name: str, token_name: str, days: int | None) -> None:
    """Print a new API token for a person."""
    from labeler.service.access import OPERATOR
    from labeler.service.people.tokens import create_token

    click.echo(create_token(open_installation(), OPERATOR, name, token_name, days)[1])


@user.command()
@click.argument("name")
@click.option("--role", type=_ROLES, help=_ROLE_HELP)
@click.option("--active/--inactive", default=None, help="Inactive ends sign-ins and tokens.")
def change(name: str, role: str | None, active: bool | None) -> None:
    """Change a person's role, or deactivate them."""
    from labeler.service.access import OPERATOR
    from labeler.service.people.accounts import update_user

    update_user(open_installation(), OPERATOR, name, role=role, active=active)


@user.command("list")
def list_() -> None:
    """List everyone."""
    from labeler.service.access import OPERATOR
    from labeler.service.people.accounts import list_users

    rows = [
        (
            found.name,
            "simulated" if found.simulated else found.role,
            "yes" if found.active else "no",
            "no" if found.access_until is None else "yes",
        )
        for found in list_users(open_installation(), OPERATOR)
    ]
    print_table("", ["Name", "Role", "Active", "Single sign-on"], rows)
