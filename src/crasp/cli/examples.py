import click

import crasp


@click.command("examples")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the example programs, or print one.

    \b
    Example:
      crasp examples dyck_4
    """
    texts = crasp.examples()
    if name is None:
        for known, text in texts.items():
            click.echo(f"example:{known:<20}{text.splitlines()[0].removeprefix('//')}")
    elif name in texts:
        click.echo(texts[name], nl=False)
    else:
        raise click.BadParameter(f"choose from {', '.join(texts)}", param_hint="NAME")
