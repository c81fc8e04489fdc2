"""The command that listens."""

import sys

import click

from rescore.cli import options
from rescore.cli.command import command


@command()
@click.argument("audio", nargs=-1, required=True, type=click.Path())
@click.option(
    "--model",
    default="small",
    metavar="NAME|FOLDER",
    help="A model of faster-whisper's, such as tiny, small.en or turbo, which is downloaded once.",
)
@click.option("--language", metavar="CODE", help="Such as en.  [default: detected in each file]")
@click.option("--depth", default=10, metavar="N", help="Hypotheses in a list, at most.")
@options.jobs
def transcribe(audio: tuple[str, ...], model: str, language: str | None, depth: int) -> None:
    """Make N-best lists from recordings, with Whisper.

    AUDIO is audio or video files of any length, or folders of them. The lists are printed as JSON
    lines, with scores and times. This needs the extra [whisper].

    \b
    Example:
      rescore transcribe calls/ --model small --language en > lists.jsonl
    """
    from rescore.audio.whisper import transcribed
    from rescore.formats.json_lines import entry_of, json_line

    for record in transcribed(audio, model, depth, language):
        sys.stdout.buffer.write(json_line(entry_of(record)))
        sys.stdout.buffer.flush()


COMMANDS = [transcribe]
