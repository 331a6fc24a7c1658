"""Random changes to a batch of pictures (b, channels, height, width) that keep their classes."""

from typing import Any


def shifted(pictures: Any, mirror: bool) -> Any:
    """Each is moved by up to a fourteenth of its side. With `mirror`, half are also mirrored."""
    import torch

    (n, _, height, width), device = pictures.shape, pictures.device

    def places(side: int) -> Any:
        reach = max(side // 14, 1)
        offsets = torch.randint(-reach, reach + 1, (n, 1), device=device)
        return (torch.arange(side, device=device) + offsets).clamp(0, side - 1)

    rows, columns = places(height), places(width)
    if mirror:
        columns = torch.where(torch.rand(n, 1, device=device) < 0.5, columns.flip(1), columns)
    pictures = pictures.gather(2, rows[:, None, :, None].expand_as(pictures))
    return pictures.gather(3, columns[:, None, None, :].expand_as(pictures))


def cut_out(pictures: Any) -> Any:
    """Each has a patch of a quarter of its side set to the mean (DeVries & Taylor, 2017)."""
    import torch

    (n, _, height, width), device = pictures.shape, pictures.device

    def covered(side: int) -> Any:
        centres = torch.randint(side, (n, 1), device=device)
        return (torch.arange(side, device=device) - centres).abs() <= side // 8

    return pictures.masked_fill(
        covered(height)[:, None, :, None] & covered(width)[:, None, None], 0
    )
