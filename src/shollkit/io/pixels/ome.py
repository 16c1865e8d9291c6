"""What the OME-XML inside a TIFF says about each of its images."""

import math
from dataclasses import dataclass

from shollkit.io.pixels.series import PixelSize, calibration, length
from shollkit.io.xml import Element, parse_xml
from shollkit.limits import MAX_FILE_PLANES, require_at_most


@dataclass(frozen=True)
class Described:
    name: str
    pixel_size: PixelSize
    channels: list[str]
    voxels: int


def images(xml: str) -> list[Described]:
    root = parse_xml([xml])
    planes = 0
    for element in root.iter():
        if element.tag == "Pixels":
            planes += math.prod(abs(int(element.get(f"Size{axis}", 1))) for axis in "ZCT")
        for count in ("PlaneCount", "NumPlanes"):
            require_at_most(int(element.get(count, 0)), MAX_FILE_PLANES, "planes", "export a part of the file")
        if element.tag.startswith("ModuloAlong") and "Start" in element.attrib:
            span = abs(float(element.attrib["End"]) - float(element.attrib["Start"]))
            planes += int(span / abs(float(element.get("Step", 1))))
    require_at_most(planes, MAX_FILE_PLANES, "planes", "export a part of the file")
    found = [(image, image.find("Pixels")) for image in root.findall("Image")]
    return [
        _described(image, pixels)
        for image, pixels in found
        if pixels is not None and pixels.find("TiffData") is not None
    ]


def _described(image: Element, pixels: Element) -> Described:
    sizes = (length(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "XYZ")
    channels = [channel.get("Name") or channel.get("Fluor", "") for channel in pixels.findall("Channel")]
    voxels = math.prod(int(pixels.attrib[f"Size{axis}"]) for axis in "XYZCT")
    return Described(image.get("Name", ""), calibration(*sizes), channels, voxels)
