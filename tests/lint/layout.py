"""Check the layering of core/ and ext/. Run from the top of the project."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A directory may include only headers of earlier layers, so those of one layer are independent.
LAYERS = [
    "core/platform",
    "core/base",
    "core/linalg",
    "core/stats",
    "core/data",
    "core/preprocessing core/kernel",
    "core/simulation",
    "core/estimator",
    "core/projection",
    "core/refinement core/graph",
    "core/cluster core/outlier",
    "core/model",
    "core/inference",
    "core/views core/serialization",
    "ext/text",
    "ext/sqlite",
    "ext/options",
    "ext/input",
    "ext/source",
    "ext/plot",
    "ext/report",
    "ext/functions ext/vtab",
    "ext",
]
LAYER_INDICES = {directory: index for index, layer in enumerate(LAYERS)
                 for directory in layer.split()}
SQLITE_HEADER = Path("ext/sqlite.h")
PLATFORM_PATTERN = re.compile(
    r"_WIN32|__(APPLE|linux|x86_64|aarch64)__|"
    r"include <(immintrin|arm_neon|sys/|unistd|locale|signal|windows)")


def find_include_errors(path: Path, source: str) -> Iterator[str]:
    directory = str(path.parent)
    if directory not in LAYER_INDICES:
        yield f"{directory} is missing from LAYERS"
        return
    if directory != "core/platform" and PLATFORM_PATTERN.search(source):
        yield "platform-specific code belongs in core/platform"
    if directory.startswith("core") and re.search(r'#include (<sqlite3|"ext/)', source):
        yield "core/ may use neither ext/ nor SQLite"
    for header in map(Path, re.findall(r'#include "([^"]+)"', source)):
        if header.parent == path.parent or header == SQLITE_HEADER:
            continue
        if header.stem.endswith("_internal"):
            yield f"{header} is private to its directory"
        elif LAYER_INDICES.get(str(header.parent), len(LAYERS)) >= LAYER_INDICES[directory]:
            yield f"{header} is not in an earlier layer"


def find_call_cycle(sources: dict[Path, str]) -> list[str]:
    """Return C files that use each other's functions in a cycle, or an empty list."""
    code = {str(path): re.sub(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', "", source, flags=re.S)
            for path, source in sources.items() if path.suffix == ".c"}
    definition_pattern = re.compile(r"^(?!static|typedef)\w[^\n(=]*\b(pp_\w+)\([^;{]*\{", re.M)
    defining_files = {name: path for path, text in code.items()
                      for name in definition_pattern.findall(text)}
    dependencies = {path: {defining_files[name] for name in re.findall(r"\bpp_\w+", text)
                           if name in defining_files} - {path}
                    for path, text in code.items()}
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def main() -> int:
    sources = {path: path.read_text() for tree in ("core", "ext")
               for path in sorted(Path(tree).rglob("*.[ch]"))}
    errors = [f"{path}: {error}" for path, source in sources.items()
              for error in find_include_errors(path, source)]
    if cycle := find_call_cycle(sources):
        errors.append("these files call each other in a cycle: " + ", ".join(cycle))
    for error in errors:
        print(error, file=sys.stderr)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
