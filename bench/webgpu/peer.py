"""Usage: peer.py FLOATS WGSL. Times wgpu-py's copies, and a small call in two ways."""

import array
import sys
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import measure, report
from webgpu.kept_pipeline import kept_pipeline


def main() -> None:
    floats, shader = sys.argv[1:]
    compute_with_buffers = import_module("wgpu.utils.compute").compute_with_buffers
    device = import_module("wgpu.utils").get_default_device()
    print("wgpu-py:", device.adapter.summary)
    ints = array.array("i", range(100))

    def call() -> None:
        assert compute_with_buffers({0: ints}, {1: "100xi"}, shader)[1][99] == 100

    kept = kept_pipeline(device, shader, 100)

    def call_kept() -> None:
        assert kept(ints)[99] == 100

    host = bytearray(b"\x01" * (4 * int(floats)))
    buffer = device.create_buffer_with_data(data=host, usage="STORAGE|COPY_SRC|COPY_DST")
    queue = device.queue

    def wait() -> None:
        queue.read_buffer(buffer, 0, 4)

    report("one call", "wgpu-py", measure(call, lambda: None, 20))
    report("compute_with_buffers", "wgpu-py", measure(call_kept, lambda: None, 200))
    report("download", "wgpu-py", measure(lambda: queue.read_buffer(buffer), lambda: None, 1))
    report("upload", "wgpu-py", measure(lambda: queue.write_buffer(buffer, 0, host), wait, 1))


if __name__ == "__main__":
    main()
