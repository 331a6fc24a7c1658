"""CVAT for images 1.1: an XML file in which each `image` holds its tags and shapes."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from plframe.errors import InputError
from plframe.io.exports.base import Export, with_columns
from plframe.io.formats.text import open_text
from plframe.io.labels.objects import SPANS
from plframe.io.tables import Table
from plframe.options import ReadOptions

ANNOTATIONS = "annotations.xml"
_OWN = ("image", "tags", "name", "subset")


class Cvat(Export):
    """A picture's tags are its candidates, and each of their attributes is another question."""

    tool = "CVAT"

    def opens(self, path: Path) -> bool:
        return path.suffix.lower() == ".xml"

    def load(self, path: Path, options: ReadOptions) -> Table:
        if not self.opens(path):
            return super().load(path, options)
        try:
            with open_text(path, options.encoding, []) as stream:
                root = ElementTree.fromstring(stream.read())
        except ElementTree.ParseError as error:
            raise InputError(f"{path.name} is not well-formed XML: {error}.") from None
        pictures = root.findall("image")
        if root.tag != "annotations" or not (pictures or root.findall("track")):
            raise InputError(f"{path.name} is XML, but no export of CVAT. Save it as a table.")
        shapes = sum(each.tag != "tag" for picture in pictures for each in picture)
        if not root.findall("image/tag") and (shapes or root.findall("track")):
            raise InputError(f"{path.name}, from CVAT, has shapes and no tags. {SPANS}")
        in_subsets = len({each.get("subset") for each in pictures}) > 1
        rows = [_row(each, path.parent, in_subsets) for each in pictures]
        table = with_columns(Table(path.name, {}, np.arange(1, len(rows) + 1), "image"), rows)
        if shapes:
            table.note("shapes", "Left out {n:#shape}: only tags label a whole picture.", n=shapes)
        return table

    def recognises(self, table: Table) -> bool:
        return table.unit == "image"

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        attributes = [name for name in table.columns if name not in _OWN]
        # One tag on every picture only carries the attributes.
        tags_tell = len({*table.text("tags")} - {"[]"}) > 1 or not attributes
        return self.describe(
            table,
            options,
            labelled,
            ["tags", *attributes] if tags_tell else attributes,
            ["tags", "subset"],
            candidates="tags" if tags_tell else None,
            item="name",
            shown=["image"],
        )

    def sample(self, folder: Path) -> Path:
        picture = '<image id="0" name="0.jpg"><tag label="cat"/></image>'
        path = folder / "sample.xml"
        path.write_text(f"<annotations>{picture}</annotations>")
        return path


def _row(picture: ElementTree.Element, folder: Path, in_subsets: bool) -> dict[str, Any]:
    """An export keeps its pictures in `images`, and a project's in a folder for each subset."""
    name, subset = picture.get("name", ""), picture.get("subset", "")
    paths = [f"images/{subset}/{name}"] if subset else []
    paths += [f"{subset}/{name}"] if in_subsets else [f"images/{name}", name]
    row: dict[str, Any] = {
        "image": next((path for path in paths if (folder / path).is_file()), paths[-1]),
        "tags": [tag.get("label") for tag in picture.findall("tag")],
        "name": f"{subset}/{name}" if in_subsets else name,
    }
    for attribute in picture.findall("tag/attribute"):
        key = attribute.get("name", "")
        values = row.setdefault(f"attribute {key}" if key in _OWN else key, [])
        if attribute.text != "__undefined__":
            values.append(attribute.text)
    return row | ({"subset": subset} if in_subsets else {})
