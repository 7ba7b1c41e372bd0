"""`hidden-causes mark FILES`: the marks of a class, from the files that the Homework page saved."""

import argparse
import glob
from pathlib import Path

from engine import InputError
from explorer.cli import _output

HELP = "mark homework files, and write a CSV of marks with the class's commonest errors"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILES", help="the files handed in, or folders of them")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="the marks (default: standard output)")
    parser.add_argument("--errors", type=Path, metavar="FILE", help="also write the commonest errors as a CSV")


def run(args: argparse.Namespace) -> None:
    from engine import homework
    from engine.formats import to_csv

    # Windows leaves *.json for the program to expand.
    given = [
        Path(path) for name in args.files for path in ([name] if Path(name).exists() else glob.glob(name) or [name])
    ]
    inside = [one for path in given if path.is_dir() for one in sorted(path.rglob("*")) if one.is_file()]
    paths = [*(path for path in given if not path.is_dir()), *(one for one in inside if one.suffix.lower() == ".json")]
    expected = {path.resolve() for path in (*paths, args.output, args.errors) if path}
    others = [str(one) for one in inside if one.resolve() not in expected and not one.name.startswith(".")]
    if not paths:
        raise InputError("There is no .json file in that folder. Name the files that were handed in.")
    files = []
    for path in dict.fromkeys(paths):
        for output in (args.output, args.errors):
            _output.check(output, source=str(path))
        try:
            with path.open("rb") as file:
                files.append((str(path), file.read(homework.MAX_BYTES + 1)))
        except OSError as error:
            raise InputError(f"'{path}' could not be read: {error.strerror}.") from None
    with _output.progress_bar() as progress:
        marks = homework.mark(files, progress)
    if len(marks.students):
        _output.write(to_csv(marks.table), args.output)
        if args.errors:
            _output.write(to_csv(marks.errors), args.errors)
        _output.tell("Result", [marks.summary])
    _output.tell("Warning", (f"{about}: {note}" for about, note in marks.warnings))
    _output.tell("Warning", (f"{file}: Not read, as its name does not end in .json." for file in others))
    if marks.students.empty:
        raise InputError("None of the files could be marked.")
    commonest = marks.errors.head(5).itertuples(index=False)
    _output.tell("Common error", (f"{error} ({topic}; students: {count})" for error, topic, count, _ in commonest))
