"""What tests ask of a run's folder."""


def repeat(run):
    """The arguments that repeat the search of the run in this folder."""
    return "search", "--study", run / "study.yaml", "--name", run.name


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
