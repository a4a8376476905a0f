import click

import crasp


@click.command("examples")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the example programs and the tasks of the catalogue, or print one.

    \b
    Examples:
      crasp examples dyck_4
      crasp examples 'task:sort(tokens=3)'
    """
    from crasp.tasks.catalogue.lookup import CATALOGUE, as_text

    texts = crasp.examples()
    if name is None:
        for known, text in texts.items():
            click.echo(f"example:{known:<20}{text.splitlines()[0].removeprefix('//')}")
        for known, entry in CATALOGUE.items():
            click.echo(f"task:{known:<23} {entry.description}")
    elif (example := name.removeprefix("example:")) in texts:
        click.echo(texts[example], nl=False)
    elif name.startswith("task:") or name.partition("(")[0] in CATALOGUE:
        click.echo(as_text(name.removeprefix("task:")), nl=False)
    else:
        raise click.BadParameter(f"choose from {', '.join(texts)}, or give task:NAME", param_hint="NAME")
