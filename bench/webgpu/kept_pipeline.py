"""A small call in wgpu-py as its expert would write it: all that can be made once is kept."""

from collections.abc import Callable
from typing import Any


def kept_pipeline(device: Any, source: str, count: int) -> Callable[[Any], Any]:
    """Gives a function that uploads `count` ints, runs a group for each, and reads as many back."""
    size = 4 * count
    given = device.create_buffer(size=size, usage="STORAGE|COPY_DST")
    result = device.create_buffer(size=size, usage="STORAGE|COPY_SRC")
    staging = device.create_buffer(size=size, usage="MAP_READ|COPY_DST")
    module = device.create_shader_module(code=source)
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    entries = [{"binding": k, "resource": {"buffer": b}} for k, b in enumerate((given, result))]
    bound = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def call(ints: Any) -> Any:
        device.queue.write_buffer(given, 0, ints)
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, bound)
        commands.dispatch_workgroups(count)
        commands.end()
        encoder.copy_buffer_to_buffer(result, 0, staging, 0, size)
        device.queue.submit([encoder.finish()])
        staging.map_sync("READ_NOSYNC")  # "READ" would submit again, to flush the queue.
        values = staging.read_mapped().cast("i")
        staging.unmap()
        return values

    return call
