"""CVAT for images 1.1: an XML file in which each `image` holds its tags and shapes."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from plframe.errors import InputError
from plframe.io.exports.base import Export, with_columns
from plframe.io.formats.text import open_text
from plframe.io.labels.objects import SPANS
from plframe.io.tables import Table
from plframe.options import ReadOptions


class Cvat(Export):
    """CVAT's tags. A picture's tags are its candidates. Boxes and polygons are refused."""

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
        rows = [
            {"image": each.get("name"), "tags": [tag.get("label") for tag in each.findall("tag")]}
            for each in pictures
        ]
        table = with_columns(Table(path.name, {}, np.arange(1, len(rows) + 1), "image"), rows)
        if shapes:
            table.note("shapes", "Left out {n:#shape}: only tags label a whole picture.", n=shapes)
        return table

    def recognises(self, table: Table) -> bool:
        return table.unit == "image"

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        table.columns["name"] = table.columns["image"]
        return self.describe(table, options, labelled, ["tags"], [], item="name", shown=["image"])

    def sample(self, folder: Path) -> Path:
        picture = '<image id="0" name="0.jpg"><tag label="cat"/></image>'
        (path := folder / "sample.xml").write_text(f"<annotations>{picture}</annotations>")
        return path
