"""`.npy` files against NumPy's, and PNG files against pypng's."""

import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import lanewise as lw

png = pytest.importorskip("png")
CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def scattered(shape, most=100):
    return np.random.default_rng(1).integers(0, most + 1, shape)


@pytest.mark.parametrize("code", CODES)
def test_numpy_and_lanewise_read_each_others_files(reference, tmp_path, code):
    path = tmp_path / "with space é.npy"
    for k, shape in enumerate([(), (0, 3), (5,), (2, 3, 4), (1,) * 8, (3, 2)]):
        host = np.array(
            scattered(shape), dtype="<>"[k % 2] + code, order="CFF"[k % 3] if k < 3 else "F"
        )
        with path.open("wb") as file:
            np.lib.format.write_array(file, host, version=(k % 3 + 1, 0))
        x = lw.load(path)
        assert_array_equal(x.numpy(), host.astype(code), strict=True)
        lw.save(str(path), lw.flip(x.T))
        assert_array_equal(np.load(path), np.flip(host.T).astype(code), strict=True)


def test_bfloat16_and_large_tensors_come_back(device, tmp_path):
    path = tmp_path / "x.npy"
    lw.save(path, lw.asarray([1.5, -2.0], dtype=lw.bfloat16))
    assert np.load(path)["bfloat16"].tolist() == [0x3FC0, 0xC000]
    assert lw.load(path).dtype == lw.bfloat16
    host = np.arange(2**24 + 3, dtype=np.int32)  # More than one piece.
    lw.save(path, lw.asarray(host))
    assert_array_equal(lw.load(path).numpy(), host)


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def described(descr="'<f4'", shape="(2,)"):
    return f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not a .npy"),
        (b"PK\x03\x04 zipped", "npz"),
        (b"\x93NUMPY\x04\x00", "version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "header of 4294967295 bytes"),
        (npy(described())[:30], "cut short"),
        (npy(described(), b"1234567"), "after 7 bytes"),
        (npy(described(shape="(1000000000000,)")), "1000000000000"),
        (npy(described(shape="(4294967296, 4294967296, 0)")), "4294967296"),
        (npy(described(shape="(-1,)")), "a size"),
        (npy(described(shape="(1,1,1,1,1,1,1,1,1)"), b"1234"), "8 axes"),
        (npy(described("'|O'")), "Python objects"),
        (npy(described("'<c32'")), "c32"),
        (npy(described("[('a', '<f4')]")), "records"),
        (npy("{'descr': '<f4'}"), "shape"),
    ],
)
def test_a_bad_npy_file_is_refused_with_its_cause(reference, tmp_path, contents, cause):
    (tmp_path / "bad.npy").write_bytes(contents)
    with pytest.raises(lw.FileError, match=f"(?s)bad.npy.*{cause}.*Fix"):
        lw.load(tmp_path / "bad.npy")


@settings(max_examples=300)
@given(
    st.sampled_from([lw.load, lw.read_png]),
    st.integers(0, 200),
    st.binary(max_size=3),
    st.integers(0, 3),
)
def test_a_damaged_file_is_read_or_refused(reference, tmp_path, read, place, insert, drop):
    path = tmp_path / "file"
    (lw.save if read is lw.load else lw.write_png)(path, lw.ones((9, 8), dtype=lw.uint8))
    good = path.read_bytes()
    place %= len(good)
    path.write_bytes(good[:place] + insert + good[place + drop :])
    try:
        assert read(path).size <= len(good) * 2
    except lw.FileError as error:
        assert "Fix: " in str(error)


def test_a_failed_or_killed_write_leaves_the_old_file(reference, tmp_path, run_script):
    for write in ("save", "write_png"):
        path = tmp_path / "kept"
        path.write_text("old")
        printed = run_script(f"""
            import os, resource, signal, numpy as np, lanewise as lw
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if os.fork() == 0:
                x = lw.asarray(np.random.randint(0, 256, (300, 300), np.uint8), device="reference")
                resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))
                try:
                    lw.{write}({str(path)!r}, x)
                except OSError as error:
                    print("too large" in str(error), len(os.listdir({str(tmp_path)!r})), flush=True)
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                lw.{write}({str(path)!r}, x)
            print(os.WTERMSIG(os.wait()[1]) == signal.SIGXFSZ)
        """)
        assert printed.split() == ["True", "2", "True"]  # The script and the old file.
        assert path.read_text() == "old"
        for left in tmp_path.glob(".lanewise-*"):
            left.unlink()


def test_a_write_follows_links_and_keeps_permissions(reference, tmp_path):
    real, link = tmp_path / "real.npy", tmp_path / "link.npy"
    real.touch(0o600)
    link.symlink_to("real.npy")
    lw.save(link, lw.ones(2))
    assert link.is_symlink()
    assert np.load(real).tolist() == [1, 1]
    assert real.stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    for action in (
        lambda: lw.save(tmp_path / "no" / "x.npy", lw.ones(1)),
        lambda: lw.save(tmp_path, lw.ones(1)),
        lambda: lw.load(tmp_path / "pipe"),
        lambda: lw.load(f"{real}\0"),
    ):
        with pytest.raises(OSError, match="Fix"):
            action()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("bits", [8, 16])
def test_pypng_and_lanewise_read_each_others_pictures(reference, tmp_path, channels, bits):
    rows = scattered((11, 13 * channels), 2**bits - 1).astype(f"u{bits // 8}")
    path = tmp_path / "picture.png"
    for interlace in (False, True):
        kind = {"greyscale": channels < 3, "alpha": channels % 2 == 0, "bitdepth": bits}
        with path.open("wb") as file:
            png.Writer(13, 11, interlace=interlace, **kind).write(file, rows.tolist())
        image = lw.read_png(path)
        assert_array_equal(image.numpy(), rows.reshape(11, 13, channels).squeeze(), strict=True)
    lw.write_png(path, image)
    assert_array_equal(list(png.Reader(bytes=path.read_bytes()).read()[2]), rows)


def test_palettes_and_few_bits_are_expanded(reference, tmp_path):
    def read(**kind):
        with (tmp_path / "p.png").open("wb") as file:
            png.Writer(3, 1, bitdepth=2, **kind).write(file, [[1, 0, 1]])
        return lw.read_png(tmp_path / "p.png").numpy()[0].tolist()

    assert read(greyscale=True) == [85, 0, 85]
    assert read(palette=[(1, 2, 3), (4, 5, 6)])[:2] == [[4, 5, 6], [1, 2, 3]]
    assert read(palette=[(1, 2, 3, 9), (4, 5, 6)])[:2] == [[4, 5, 6, 255], [1, 2, 3, 9]]


def test_a_picture_past_its_limits_is_refused(reference, tmp_path):
    path = tmp_path / "big.png"
    lw.write_png(path, lw.ones((4, 5), dtype=lw.uint8))
    with pytest.raises(lw.FileError, match="5 x 4 pixels, and the limit is 19"):
        lw.read_png(path, max_pixels=19)
    good = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 16000, 16000) + good[24:29]
    path.write_bytes(good[:12] + header + struct.pack(">I", zlib.crc32(header)) + good[33:])
    with pytest.raises(lw.FileError, match="claims 16000 x 16000"):
        lw.read_png(path)
    with pytest.raises(TypeError, match="colormap"):
        lw.write_png(path, lw.ones((2, 2)))
    with pytest.raises(ValueError, match=r"\(2, 2, 5\)"):
        lw.write_png(path, lw.ones((2, 2, 5), dtype=lw.uint8))


def test_a_colormap_spreads_its_colours_over_the_finite_values(device):
    x = lw.asarray(np.float32([[2, 4, 7], [np.nan, np.inf, -np.inf]]))
    assert lw.colormap(x, colors=[0, 0xFF00FF >> 8]).numpy().tolist() == [
        [[0, 0, 0], [0, 102, 0], [0, 255, 0]],
        [[255, 0, 255], [0, 255, 0], [0, 0, 0]],
    ]
    assert lw.colormap(lw.asarray([2**30, 2**30 + 1]), colors=[0, 1]).numpy()[:, 2].tolist() == [
        0,
        1,
    ]
    assert lw.colormap(x, range=(4, 0)).numpy()[0, 1].tolist() == [0x1B, 0x14, 0x46]


def test_the_image_filter_removes_noise_and_keeps_an_edge(tmp_path):
    if "LANEWISE_BUILD" not in os.environ:
        pytest.skip("LANEWISE_BUILD names no build; ./dev test sets it")
    clean = np.repeat([50, 200], 10)[None, :, None] + np.zeros((20, 1, 3))
    lw.write_png(
        tmp_path / "in.png", lw.asarray((clean + scattered(clean.shape, 20) - 10).astype("u1"))
    )
    program = Path(os.environ["LANEWISE_BUILD"]) / "examples" / "image_filter"
    subprocess.run([program, tmp_path / "in.png", tmp_path / "out.png"], check=True)
    assert np.abs(lw.read_png(tmp_path / "out.png").numpy() - clean).max() <= 5
