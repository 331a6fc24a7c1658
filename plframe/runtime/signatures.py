"""What a file is, by its first bytes, so that an error can say so."""

import re
import zipfile
from pathlib import Path

_SIGNATURES = {
    rb"\x80[\x02-\x05]|\(dp\d+\n|\(lp\d+\n": "a pickle, which could run code and is never loaded",
    rb"MATLAB \d": "a MATLAB file (.mat)",
    rb"\x89HDF": "an HDF5 file; of those, plframe reads AnnData (.h5ad) and MATLAB's (.mat)",
    rb"\x93NUMPY": "a NumPy array (.npy)",
    rb"PAR1\x15": "a Parquet file (.parquet)",
    rb"ARROW1\x00|FEA1\x00": "an Arrow or Feather file (.arrow)",
    rb"SQLite format 3": "an SQLite database; export the table as CSV",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as xlsx or CSV",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture; give its folder, or see --image",
    rb"RIFF....WAVE|fLaC\x00|OggS\x00|ID3[\x02-\x04]": "a recording; see --audio",
    rb"RD[XA][23]\n|X\n\x00\x00\x00": "an R data file; save the table as CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed; unpack it first",
}
_IN_ZIP = {
    "model.json": "a plframe model file; it goes first in `plframe predict MODEL DATA`",
    "xl/workbook.xml": "a workbook (.xlsx)",
    "word/document.xml": "a Word document",
    "content.xml": "an OpenDocument file; save it as xlsx or CSV",
    "data.pkl": "a PyTorch checkpoint, which is a pickle and is never loaded",
    ".npy": "a NumPy archive (.npz)",
    "": "a zip archive; unpack it",
}


def identify(path: Path, head: bytes | None = None) -> str | None:
    """Words to follow "It is". None if it has no known signature, as text has none."""
    if head is None:
        with path.open("rb") as stream:
            head = stream.read(64)
    if head.startswith(b"PK\x03\x04"):
        if not zipfile.is_zipfile(path):
            return "a zip archive that is damaged or cut short"
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        return next(
            kind for end, kind in _IN_ZIP.items() if not end or any(n.endswith(end) for n in names)
        )
    return next((kind for mark, kind in _SIGNATURES.items() if re.match(mark, head)), None)
