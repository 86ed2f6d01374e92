"""The text files of a UCSC track hub, and an IGV session of the same tracks."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

SHORT_LABEL, LONG_LABEL = 17, 76
_MOST_IN_FULL = 10
_MOST_SWITCHED_ON = 130
# Browsers put labels into pages as they are, and a backslash continues a line.
_LOOKALIKES = str.maketrans('<>"\\', "[]'/")
_SIGNAL = {"type": "bigWig 0 1", "viewLimits": "0:1", "autoScale": "off", "maxHeightPixels": "128:32:8"}
_STATES = {"type": "bigBed 9", "itemRgb": "on"}


@dataclass(frozen=True)
class HubTrack:
    name: str
    """An `identifier`, unique in the hub."""
    file: str
    short_label: str
    long_label: str
    colour: str
    """As `r,g,b`."""
    group: str


@dataclass(frozen=True)
class Composite:
    """Tracks of one type, which a browser lists and sets up together."""

    name: str
    short_label: str
    long_label: str
    description: str
    tracks: Sequence[HubTrack]
    shown: bool
    legend: Mapping[str, str]
    """The colour of each state; empty for tracks of probabilities."""


def identifier(text: str) -> str:
    """A letter, then letters, digits and underscores: fit for a track's name and for a file's."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[A-Za-z0-9]+", letters))[:40].rstrip("_")
    return name if name[:1].isalpha() else f"t{name}"


def label(text: str, most: int = LONG_LABEL) -> str:
    """One line without markup. A long one loses its middle, since names often differ at their ends."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split()).translate(_LOOKALIKES)
    line = re.sub(r"&(?=\S)", "& ", line) or "unnamed"
    return line if len(line) <= most else f"{line[: most // 2]}..{line[most // 2 + 2 - most :]}"


def hub_texts(title: str, email: str, assembly: str, composites: Sequence[Composite]) -> dict[str, str]:
    """Each file's content by its name. `hub.txt`, which leads to the rest, comes last."""
    hub = _labelled("hub", identifier(title), title, f"{title}: tracks from funtools")
    listed = "".join(f"<li>{_escape(composite.long_label)}</li>\n" for composite in composites)
    return {f"{composite.name}.html": _page(composite) for composite in composites} | {
        "about.html": f"<p>Tracks from funtools, on {assembly}:</p>\n<ul>\n{listed}</ul>\n",
        "igv.xml": _igv_session(assembly, composites),
        "trackDb.txt": "\n".join(_stanza(each) for composite in composites for each in _settings(composite)),
        "genomes.txt": _stanza({"genome": assembly, "trackDb": "trackDb.txt"}),
        "hub.txt": _stanza(
            hub | {"genomesFile": "genomes.txt", "email": email, "descriptionUrl": "about.html"}
        ),
    }


def _stanza(settings: Mapping[str, object]) -> str:
    return "".join(f"{key} {value}\n" for key, value in settings.items())


def _labelled(key: str, name: str, short: str, long: str) -> dict[str, object]:
    return {key: name, "shortLabel": label(short, SHORT_LABEL), "longLabel": label(long)}


def _settings(composite: Composite) -> list[dict[str, object]]:
    kind = _STATES if composite.legend else _SIGNAL
    is_dense = composite.legend or len(composite.tracks) > _MOST_IN_FULL
    parent = _labelled("track", composite.name, composite.short_label, composite.long_label) | kind
    parent |= {
        "compositeTrack": "on",
        "allButtonPair": "on",
        "visibility": ("dense" if is_dense else "full") if composite.shown else "hide",
        "html": composite.name,
    }
    groups = sorted({identifier(track.group) for track in composite.tracks})
    if len(groups) > 1:
        del parent["allButtonPair"]
        members = " ".join(f"{group}={group}" for group in groups)
        parent |= {
            "subGroup1": f"lineage Group {members}",
            "dimensions": "dimY=lineage",
            "sortOrder": "lineage=+",
        }
    stanzas = [parent]
    for number, track in enumerate(composite.tracks, 1):
        child = _labelled("track", track.name, track.short_label, track.long_label) | kind
        child |= {
            "parent": f"{composite.name} {'on' if number <= _MOST_SWITCHED_ON else 'off'}",
            "bigDataUrl": track.file,
            "color": track.colour,
            "priority": number,
        }
        # Settings of a subtrack's own would not follow the composite's controls.
        for inherited in _SIGNAL.keys() - {"type"}:
            child.pop(inherited, None)
        stanzas.append(
            child | ({"subGroups": f"lineage={identifier(track.group)}"} if len(groups) > 1 else {})
        )
    return stanzas


def _escape(text: str) -> str:
    """In ASCII, since a server may declare any encoding. UCSC takes `$` for a variable."""
    return html.escape(text).replace("$", "&#36;").encode("ascii", "xmlcharrefreplace").decode()


def _page(composite: Composite) -> str:
    states = "".join(
        f'<li><span style="color: rgb({_escape(colour)})">&#9632;</span> {_escape(state)}</li>\n'
        for state, colour in composite.legend.items()
    )
    files = "".join(
        f"<tr><td>{track.file}</td><td>{_escape(track.long_label)}</td></tr>\n" for track in composite.tracks
    )
    return (
        f"<h2>Description</h2>\n<p>{_escape(composite.description)}</p>\n"
        + f"<h2>States</h2>\n<ul>\n{states}</ul>\n" * bool(states)
        + f"<h2>Files</h2>\n<table>\n{files}</table>\n"
    )


def _igv_session(assembly: str, composites: Sequence[Composite]) -> str:
    session = ElementTree.Element("Session", genome=assembly, version="8", relativePath="true")
    resources = ElementTree.SubElement(session, "Resources")
    panel = ElementTree.SubElement(session, "Panel", name="DataPanel")
    for composite in composites:
        for track in composite.tracks[: _MOST_SWITCHED_ON * composite.shown]:
            ElementTree.SubElement(resources, "Resource", path=track.file)
            shown = ElementTree.SubElement(panel, "Track", id=track.file, name=label(track.long_label))
            if not composite.legend:
                shown.attrib |= {"color": track.colour, "autoScale": "false"}
                ElementTree.SubElement(
                    shown, "DataRange", minimum="0", baseline="0", maximum="1", type="LINEAR"
                )
    ElementTree.indent(session)
    return ElementTree.tostring(session, "us-ascii", xml_declaration=True).decode() + "\n"
