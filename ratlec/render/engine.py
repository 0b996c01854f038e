"""Graphviz, as bundled in pygraphviz: no `dot` program is run."""

import ctypes
import functools
import importlib.util
import os
import threading
from pathlib import Path

import graphviz
import pygraphviz
from pygraphviz import _graphviz

from ratlec.render.labels import SANS

_FONTS = ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSansMono.ttf")
_LOCK = threading.Lock()  # Graphviz keeps global state


def new_graph(**attributes: str) -> graphviz.Digraph:
    """A graph with the defaults that both laying out and painting must share."""
    return graphviz.Digraph(
        "advice",
        graph_attr=attributes,
        node_attr={"shape": "box", "fontname": SANS, "margin": "0.11,0.05", "width": "0", "height": "0"},
        edge_attr={"fontname": SANS, "fontsize": "9", "arrowsize": "0.6"},
    )


def run(graph: graphviz.Digraph, format: str, program: str | None = None) -> bytes:
    """Without a layout program, the graph's own positions stand."""
    with _LOCK:
        _lend_fonts()
        parsed = pygraphviz.AGraph(string=graph.source)
        parsed.has_layout = program is None
        try:
            return bytes(parsed.draw(format=format, prog=program))
        finally:
            parsed.close()


@functools.cache
def _lend_fonts() -> None:
    """Give Graphviz the system's fonts, if any, and the DejaVu that matplotlib ships.

    Left to set itself up, the bundled fontconfig also warns of sample files that are newer than it.
    A Graphviz that doesn't expose fontconfig, as on Windows, finds the system's fonts by itself.
    """
    library = ctypes.CDLL(_graphviz.__file__)
    matplotlib = importlib.util.find_spec("matplotlib")  # importing it would take longer than drawing
    if not (hasattr(library, "FcConfigCreate") and matplotlib and matplotlib.origin):
        return
    library.FcConfigCreate.restype = ctypes.c_void_p
    config = ctypes.c_void_p(library.FcConfigCreate())
    default_file, complain = None, False
    library.FcConfigParseAndLoad(config, default_file, complain)
    folder = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    for font in _FONTS:
        library.FcConfigAppFontAddFile(config, os.fsencode(folder / font))
    library.FcConfigSetCurrent(config)
