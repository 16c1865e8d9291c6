"""Each maker's format, on small files built here from its layout."""

import json
import struct
import sys
from types import SimpleNamespace

import h5py
import hdf5plugin
import numpy as np
import pytest
import tifffile
import zarr
from imagecodecs import lzw_encode, zstd_encode

from shollkit import read_image
from shollkit.errors import InputError
from shollkit.io.formats import source_files
from shollkit.io.study_files import study_files

DATA = np.random.default_rng(0).integers(0, 4096, (2, 2, 3, 6, 8), dtype=np.uint16)  # T, C, Z, Y, X
NAMES = ("DAPI", "GFP")


def assert_second_channel(path, **choice):
    image = read_image(path, time=2, channel="gfp", **choice)
    assert np.array_equal(image.pixels, DATA[1, 1])
    assert image.pixel_size == pytest.approx((0.25, 0.5, 2.0))


def ome_zarr(path, version=3, unit="micrometer", scale=(1, 1, 1, 0.25, 0.125), array="0"):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    group.create_array("0", data=DATA, chunks=(1, 1, 2, 4, 4))
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    multiscale = {
        "axes": axes + [{"name": name, "type": "space", "unit": unit} for name in "zyx"],
        "datasets": [{"path": array, "coordinateTransformations": [{"type": "scale", "scale": scale}]}],
        "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 2, 2, 2]}],
    }
    described = {"multiscales": [multiscale], "omero": {"channels": [{"label": name} for name in NAMES]}}
    group.attrs.update({"ome": described} if version == 3 else described)
    return path


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    assert_second_channel(ome_zarr(tmp_path / "a.ome.zarr", version))


def test_the_series_that_bioformats2raw_writes(tmp_path):
    zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2).attrs["bioformats2raw.layout"] = 3
    ome_zarr(tmp_path / "a.zarr/0", 2, unit=None)
    ome_zarr(tmp_path / "a.zarr/1", 2)
    assert_second_channel(tmp_path / "a.zarr", series=2)
    assert read_image(tmp_path / "a.zarr", series=1, time=1, channel=1).pixel_size is None


def test_a_zarr_s_metadata_neither_lead_out_of_it_nor_run_code(tmp_path):
    other = ome_zarr(tmp_path / "other.zarr")
    for array in ("../other.zarr/0", "..\\other.zarr\\0", str(other / "0")):
        with pytest.raises(InputError, match="lead out"):
            assert_second_channel(ome_zarr(tmp_path / "a.zarr", array=array))
    described = ome_zarr(tmp_path / "a.zarr", 2) / "0/.zarray"
    described.write_text(json.dumps(json.loads(described.read_text()) | {"filters": [{"id": "pickle"}]}))
    with pytest.raises(InputError, match="pickle"):
        assert_second_channel(tmp_path / "a.zarr")


def imaris(path, extents=(2.0, 3.0, 6.0), **storage):
    def describe(item, **attributes):
        item.attrs.update({name: np.frombuffer(str(value).encode(), "S1") for name, value in attributes.items()})

    with h5py.File(path, "w") as file:
        for time, channel in np.ndindex(2, 2):
            group = file.create_group(f"DataSet/ResolutionLevel 0/TimePoint {time}/Channel {channel}")
            group.create_dataset("Data", data=np.pad(DATA[time, channel], (0, 2)), **storage)
            describe(group, ImageSizeX=8, ImageSizeY=6, ImageSizeZ=3)
            describe(file.require_group(f"DataSetInfo/Channel {channel}"), Name=NAMES[channel])
        ends = {f"ExtMax{axis}": 100 + extent for axis, extent in enumerate(extents)}
        describe(file.create_group("DataSetInfo/Image"), Unit="um", ExtMin0=100, ExtMin1=100, ExtMin2=100, **ends)
    return path


@pytest.mark.parametrize("storage", [{"compression": "gzip"}, dict(hdf5plugin.LZ4())], ids=["gzip", "lz4"])
def test_imaris_without_its_padding(tmp_path, storage):
    assert_second_channel(imaris(tmp_path / "a.ims", **storage))


def test_imaris_s_default_of_one_micron_is_no_calibration(tmp_path):
    assert read_image(imaris(tmp_path / "a.ims", (8, 6, 3)), time=1, channel=1).pixel_size is None


@pytest.mark.parametrize("way", ["external link", "soft link", "external storage", "virtual"])
def test_imaris_data_in_another_file_are_not_read(tmp_path, way):
    other, name = imaris(tmp_path / "other.ims"), "DataSet/ResolutionLevel 0/TimePoint 1/Channel 1/Data"
    with h5py.File(imaris(tmp_path / "a.ims"), "r+") as file:
        del file[name]
        if way == "external storage":
            file.create_dataset(name, (3, 6, 8), "u2", external=[(str(other), 0, 288)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((5, 8, 10), "u2")
            layout[:] = h5py.VirtualSource(str(other), name, (5, 8, 10))
            file.create_virtual_dataset(name, layout)
        else:
            file["away"] = h5py.ExternalLink(str(other), name)
            file[name] = h5py.SoftLink("/away") if way == "soft link" else h5py.ExternalLink(str(other), name)
    with pytest.raises(InputError, match="other files"):
        assert_second_channel(tmp_path / "a.ims")


def czi(path, compression=0, planes=None):
    """Two scenes far apart, each plane in two tiles. The second scene holds DATA."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    distances = "".join(
        f'<Distance Id="{a}"><Value>{v}e-6</Value></Distance>' for a, v in zip("XYZ", (0.25, 0.5, 2), strict=True)
    )
    channels = "".join(f'<Channel Name="{name}"/>' for name in NAMES)
    xml = (
        f"<ImageDocument><Metadata><Scaling><Items>{distances}</Items></Scaling><Information><Image><Dimensions>"
        f"<Channels>{channels}</Channels></Dimensions></Image></Information></Metadata></ImageDocument>"
    ).encode()
    body, entries = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml), []
    for scene, time, channel, z, tile in planes or np.ndindex(2, 2, 2, 3, 2):
        raw = (DATA[time, channel, z, :, 4 * tile : 4 * tile + 4] * scene).astype("<u2").tobytes()
        stored = {0: raw, 2: lzw_encode(raw), 5: zstd_encode(raw), 6: b"\3\1\1" + zstd_encode(raw[::2] + raw[1::2])}[
            compression
        ]
        places = zip(
            b"XYZCTSM",
            (10**6 * scene + 4 * tile, -7, z, channel, time, scene, tile),
            (4, 6, 1, 1, 1, 1, 1),
            strict=True,
        )
        entry = struct.pack("<2siqii6xi", b"DV", 1, 544 + len(body), 0, compression, 7)
        entry += b"".join(struct.pack("<B3xiifi", axis, start, size, 0, size) for axis, start, size in places)
        entries.append(entry)
        body += segment(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(stored)) + entry.ljust(240, b"\0") + stored)
    header = struct.pack("<ii40xiqqiq", 1, 0, 0, 544 + len(body), 544, 0, 0).ljust(512, b"\0")
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory)
    return path


@pytest.mark.parametrize("compression", [0, 2, 5, 6])
def test_czi_scenes_and_tiles(tmp_path, compression):
    assert_second_channel(czi(tmp_path / "a.czi", compression), series=2)


def test_a_czi_with_a_missing_slice_is_refused(tmp_path):
    path = czi(tmp_path / "a.czi", planes=[(1, 0, 0, z, 0) for z in (0, 2)])
    with pytest.raises(InputError, match="planes are missing"):
        read_image(path)


def test_lsm_positions_and_channel_names(tmp_path):
    """Each page holds a plane's channels, and is followed by its thumbnail. The second position holds DATA."""
    facts = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    sizes = dict(zip(("Time", "Channels", "Z", "Y", "X", "P"), (2, 3, 3, 6, 8, 2), strict=True))
    stated = {"MagicNumber": 0x400494C, "StructureSize": facts.nbytes, "ScanType": 6, "OffsetChannelColors": 50_000}
    stated |= {f"Dimension{axis}": size for axis, size in sizes.items()}
    for name, value in (stated | {"VoxelSizeX": 0.25e-6, "VoxelSizeY": 0.5e-6, "VoxelSizeZ": 2e-6}).items():
        facts[name] = value
    tags = [(34412, "B", facts.nbytes, facts.tobytes(), True)]
    with tifffile.TiffWriter(path := tmp_path / "a.lsm") as file:
        for position, time, z in np.ndindex(2, 2, 3):
            layout = {"planarconfig": "separate", "metadata": None}
            file.write(DATA[time, [0, 1, 0], z] * position, photometric="minisblack", extratags=tags, **layout)
            file.write(np.zeros((3, 2, 2), np.uint8), photometric="rgb", subfiletype=1, **layout)
            tags = []
    names = b"".join(struct.pack("<I", len(name) + 1) + name.encode() + b"\0" for name in (*NAMES, "PMT"))
    colors = struct.pack("<6I12x", 36 + len(names), 3, 3, 24, 36, 0) + names
    path.write_bytes(path.read_bytes().ljust(50_000, b"\0") + colors)
    assert_second_channel(path, series=2)


@pytest.mark.parametrize("scan", ["XYZ", "XZY"])
def test_lif(tmp_path, scan):
    def text(value):
        return struct.pack("<BI", 0x2A, len(value)) + value.encode("utf-16-le")

    stored = DATA if scan == "XYZ" else np.ascontiguousarray(DATA.transpose(0, 3, 1, 2, 4))  # T, Y, C, Z, X
    _, step_c, step_z, step_y, step_x = stored.strides if scan == "XYZ" else np.take(stored.strides, [0, 2, 3, 1, 4])
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="4095" Unit="" LUTName="{name}" '
        f'IsLUTInverted="0" BytesInc="{index * step_c}" BitInc="0" NameOfMeasuredQuantity=""/>'
        for index, name in enumerate(NAMES)
    )
    axes = [(1, 8, 1.75e-6, step_x), (2, 6, 2.5e-6, step_y), (3, 3, -4e-6, step_z), (4, 2, 1, DATA.strides[0])]
    dimensions = "".join(
        f'<DimensionDescription DimID="{id}" NumberOfElements="{count}" Origin="0" Length="{span}" Unit="m" '
        f'BitInc="0" BytesInc="{step}"/>'
        for id, count, span, step in axes
    )
    xml = text(
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Children><Element Name="cell"><Data><Image>'
        f"<ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>"
        f'</Image></Data><Memory Size="{DATA.nbytes}" MemoryBlockID="M1"/></Element></Children></Element>'
        "</LMSDataContainerHeader>"
    )
    block = struct.pack("<BQ", 0x2A, DATA.nbytes) + text("M1")
    parts = [struct.pack("<II", 0x70, len(part)) + part for part in (xml, block)]
    (tmp_path / "a.lif").write_bytes(b"".join(parts) + stored.tobytes())
    assert_second_channel(tmp_path / "a.lif", series="cell")


def test_a_list_of_other_leica_files_is_not_followed(tmp_path):
    (tmp_path / "a.lif").write_text(
        '<?xml version="1.0"?><LMSDataContainerHeader Version="2"><Element/></LMSDataContainerHeader>'
    )
    with pytest.raises(InputError, match="not a Leica LIF"):
        read_image(tmp_path / "a.lif")


class StandInForND2:
    """No library writes ND2, so this answers as nd2.ND2File does for a file of two stage positions."""

    calibrated = (True, True, True)
    is_legacy = False

    def __init__(self, _):
        self.sizes = {"T": 2, "P": 2, "Z": 3, "C": 2, "Y": 6, "X": 8}
        self.attributes = SimpleNamespace(sequenceCount=12)
        volume = SimpleNamespace(axesCalibrated=self.calibrated)
        self.metadata = SimpleNamespace(
            channels=[SimpleNamespace(channel=SimpleNamespace(name=name), volume=volume) for name in NAMES]
        )
        points = [SimpleNamespace(name=name) for name in ("blank", "cell")]
        self.experiment = [SimpleNamespace(type="XYPosLoop", parameters=SimpleNamespace(points=points))]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def voxel_size(self):
        return (0.25, 0.5, 2.0) if all(self.calibrated) else (0.25, 0.5, 1.0)

    def read_frame(self, index):
        time, position, z = np.unravel_index(index, (2, 2, 3))
        frame = DATA[time, :, z] * position
        frame.flags.writeable = False
        return frame


def test_nd2_positions_and_its_default_of_one_micron(tmp_path, monkeypatch):
    monkeypatch.setattr("nd2.ND2File", StandInForND2)
    (path := tmp_path / "a.nd2").write_bytes(b"nd2")
    assert_second_channel(path, series="cell")
    monkeypatch.setattr(StandInForND2, "calibrated", (True, True, False))
    assert read_image(path, series=1, time=1, channel=1).pixel_size == (0.25, 0.5)


def test_an_nd2_that_lacks_a_frame_is_refused(tmp_path, monkeypatch):
    class Interrupted(StandInForND2):
        def read_frame(self, index):
            return np.zeros((2, 6, 8), DATA.dtype) if index == 4 else super().read_frame(index)

    monkeypatch.setattr("nd2.ND2File", Interrupted)
    (path := tmp_path / "a.nd2").write_bytes(b"nd2")
    with pytest.raises(InputError, match="planes are missing"):
        read_image(path, series="cell", time=1, channel=1)


def test_an_nd2_from_a_colour_camera_holds_blue_first(tmp_path, monkeypatch):
    class ColorCamera(StandInForND2):
        def __init__(self, path):
            super().__init__(path)
            self.sizes, self.experiment = {"Y": 6, "X": 8, "S": 3}, []

        def read_frame(self, _):
            return np.dstack([blue, green, red])

    red, green, blue = DATA[0, 0]
    monkeypatch.setattr("nd2.ND2File", ColorCamera)
    (path := tmp_path / "a.nd2").write_bytes(b"nd2")
    assert np.array_equal(read_image(path, channel="red").pixels, red)


def oif(path):
    axes = {"X": 8, "Y": 6, "C": 2, "Z": 3, "T": 2, "A": 0, "L": 0, "P": 0}
    lines = ["[ProfileSaveInfo]", 'Name="a"', 'Version="1.2.6.0"', "[Axis Parameter Common]", 'AxisOrder="XYCZT"']
    for number, (code, size) in enumerate(axes.items()):
        lines += [f"[Axis {number} Parameters Common]", f'AxisCode="{code}"', f"MaxSize={size}"]
        lines += ["Interval=2000.0", 'PixUnit="nm"'] * (code == "Z")
    lines += ["[Reference Image Parameter]", "WidthConvertValue=0.25", 'WidthUnit="um"', "HeightConvertValue=0.5"]
    lines += ['HeightUnit="um"', "ValidBitCounts=12"]
    for number, name in enumerate(NAMES, 1):
        lines += [f"[Channel {number} Parameters]", f'CH Name="CH{number}"', f'DyeName="{name}"']
    (planes := path.with_name(f"{path.name}.files")).mkdir(parents=True)
    path.write_bytes("\r\n".join([*lines, ""]).encode("utf-16"))
    for time, channel, z in np.ndindex(2, 2, 3):
        tifffile.imwrite(planes / f"s_C{channel + 1:03}Z{z + 1:03}T{time + 1:03}.tif", DATA[time, channel, z])
    tifffile.imwrite(planes / "s_C001-R001.tif", np.zeros((4, 4), np.uint16))
    return path


def test_oif_is_one_image_with_its_folder_of_planes(tmp_path):
    assert_second_channel(path := oif(tmp_path / "day [1]" / "a.oif"))
    assert study_files(tmp_path) == ["day [1]/a.oif"]
    assert len(source_files(path)) == 14
    for plane in path.parent.glob("*/*Z003*"):
        plane.unlink()
    with pytest.raises(InputError, match="planes are missing"):
        read_image(path, time=1, channel=1)


def oir(path, planes=None):
    def block(kind, content):
        return struct.pack("<II", len(content), kind) + content

    channels = "".join(f'<channel id="c{n}" order="{n}"><name>{name}</name></channel>' for n, name in enumerate(NAMES))
    axes = '<axis enable="true"><axis>ZSTACK</axis><step>2</step></axis>'
    image = f'<lsmimage:i xmlns:lsmimage="u">{channels}{axes}<length><x>0.25</x><y>0.5</y></length></lsmimage:i>'
    frame = "<f><width>8</width><height>6</height><depth>2</depth><colorType>GrayScale</colorType></f>"
    blocks = [block(kind, f'<?xml version="1.0"?>{xml}'.encode()) for kind, xml in ((0, image), (1, frame))]
    for time, channel, z in planes or np.ndindex(2, 2, 3):
        name = f"z{z + 1:03}t{time + 1:03}_0_1_c{channel}_0".encode()
        blocks += [block(3, struct.pack("<III", 0, 0, len(name)) + name), block(4, DATA[time, channel, z].tobytes())]
    *starts, end = np.cumsum([96, *map(len, blocks)]).tolist()
    index = struct.pack(f"<I{len(starts)}Q", 0xFFFFFFFF, *starts)
    header = (b"OLYMPUSRAWFORMAT".ljust(32, b"\0") + struct.pack("<QQ", end + len(index), end)).ljust(96, b"\0")
    path.write_bytes(header + b"".join(blocks) + index)
    return path


def test_oir_is_read_where_its_library_can_be_installed(tmp_path):
    if sys.version_info < (3, 12):
        with pytest.raises(InputError, match=r"Python 3\.12 or later.*Bio-Formats"):
            read_image(oir(tmp_path / "a.oir"))
        return
    assert_second_channel(oir(tmp_path / "a.oir"))
    with pytest.raises(InputError, match="planes are missing"):
        read_image(oir(tmp_path / "b.oir", [(0, 0, 0), (0, 0, 2)]))


@pytest.mark.parametrize(("calibrated", "size"), [(1, (0.25, 0.5, 2.0)), (0, None)])
def test_metamorph_stack(tmp_path, calibrated, size):
    """One page's header stands for all the planes. Its tags point to the calibration, here at the file's end."""
    pairs = [3, calibrated, 4, 5000, 5, 5008, 6, 5016]
    tags = [(33628, 4, 8, pairs, True), (33629, 5, 9, [2, 1, 2459000, 1, 2459000, 1] * 3, True)]
    tifffile.imwrite(path := tmp_path / "a.stk", DATA[1, 1, 0], extratags=tags, metadata=None)
    content = path.read_bytes() + DATA[1, 1, 1:].tobytes()
    for tag, kind, written, count in ((33628, 4, 8, 4), (33629, 5, 9, 3)):  # MetaMorph counts entries, not values
        content = content.replace(struct.pack("<HHI", tag, kind, written), struct.pack("<HHI", tag, kind, count))
    path.write_bytes(content.ljust(5000, b"\0") + struct.pack("<5I3s", 1, 4, 1, 2, 3, b"um\0"))
    image = read_image(path)
    assert np.array_equal(image.pixels, DATA[1, 1])
    assert image.pixel_size == size
