#include "backends/webgpu/transfers.hpp"

#include "core/report.hpp"

namespace lanewise::detail::webgpu {
namespace {

constexpr std::uint64_t scratch_bytes = Timeline::chunk_bytes + 256;

/// A lane owns one word of the target, and replaces those of its bytes that the copy covers.
constexpr const char* merge_source = R"(
@group(0) @binding(1) var<storage, read_write> into: array<u32>;
@group(0) @binding(2) var<storage, read> scratch: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) lane: vec3<u32>) {
  let at = launch.into_offset / 4u + lane.x;
  if 4u * at >= launch.into_offset + launch.bytes { return; }
  var word = into[at];
  for (var k = 0u; k < 4u; k++) {
    let position = 4u * at + k - launch.into_offset;
    if position < launch.bytes {
      let source = launch.scratch_offset + position;
      word = insertBits(word, scratch[source / 4u] >> (source % 4u * 8u), 8u * k, 8u);
    }
  }
  into[at] = word;
}
)";

template <class Move>
void for_each_chunk(std::uint64_t bytes, const Move& move) {
  for (std::uint64_t done = 0; done < bytes; done += Timeline::chunk_bytes) {
    move(done, std::min(Timeline::chunk_bytes, bytes - done));
  }
}

bool is_in_words(Spot target, Spot source, std::uint64_t bytes) {
  return (target.offset | source.offset | bytes) % 4 == 0;
}

}  // namespace

void Transfers::zero(Spot target, std::uint64_t bytes) {
  constexpr std::uint32_t zeros = 0;
  const std::uint64_t head = std::min(round_up(target.offset, 4) - target.offset, bytes);
  const std::uint64_t middle = (bytes - head) / 4 * 4;
  upload(target, &zeros, head);
  if (middle != 0)
    api().CommandEncoderClearBuffer(timeline_.encoder(), target.buffer, target.offset + head,
                                    middle);
  timeline_.require_accepted();
  upload(target + head + middle, &zeros, bytes - head - middle);
  timeline_.account(bytes / 16);
}

void Transfers::copy(Spot target, Spot source, std::uint64_t bytes) {
  if (is_in_words(target, source, bytes) && target.buffer != source.buffer) {
    copy_words(target, source, bytes);
  } else {
    for_each_chunk(bytes, [&](std::uint64_t done, std::uint64_t size) {
      copy_chunk(target + done, source + done, size);
    });
  }
  timeline_.account(bytes / 16);
}

void Transfers::upload(Spot target, const void* source, std::uint64_t bytes) {
  for_each_chunk(bytes, [&](std::uint64_t done, std::uint64_t size) {
    copy(target + done, timeline_.stage(static_cast<const std::byte*>(source) + done, size), size);
  });
}

void Transfers::download(void* target, Spot source, std::uint64_t bytes) {
  for_each_chunk(bytes, [&](std::uint64_t done, std::uint64_t size) {
    timeline_.read_back(static_cast<std::byte*>(target) + done, source + done, size);
  });
  timeline_.account(bytes / 16);
}

void Transfers::copy_words(Spot target, Spot source, std::uint64_t bytes) {
  api().CommandEncoderCopyBufferToBuffer(timeline_.encoder(), source.buffer, source.offset,
                                         target.buffer, target.offset, bytes);
  timeline_.require_accepted();
}

void Transfers::copy_chunk(Spot target, Spot source, std::uint64_t bytes) {
  if (scratch_ == nullptr) scratch_ = gpu_.create_buffer(scratch_bytes, general_usage);
  const std::uint64_t skip = source.offset % 4;
  copy_words({scratch_.get(), 0}, {source.buffer, source.offset - skip}, round_up(skip + bytes, 4));
  if (is_in_words(target, source, bytes)) return copy_words(target, {scratch_.get(), 0}, bytes);
  merge(target, skip, bytes);
}

void Transfers::merge(Spot target, std::uint64_t source_offset, std::uint64_t bytes) {
  if (merge_.handle == nullptr) {
    const std::string words =
        wgsl::declare_words({"into_offset", "scratch_offset", "bytes"}, gpu_.adapter.features);
    std::string error;
    merge_ = pipelines_.create_own(words + merge_source, {true, false}, 3, error);
    if (!error.empty()) {
      throw DeviceError(
          "WebGPU could not make its shader for unaligned copies: " + error,
          "free some of the device's memory if it is short; otherwise update its driver.");
    }
  }
  const std::uint64_t skip = target.offset % 256;
  const std::uint64_t span = round_up(skip + bytes, 4);
  std::vector<Range> ranges = {{{target.buffer, target.offset - skip}, span},
                               {{scratch_.get(), 0}, scratch_bytes}};
  const std::vector words = {static_cast<std::uint32_t>(skip),
                             static_cast<std::uint32_t>(source_offset),
                             static_cast<std::uint32_t>(bytes)};
  api().ComputePassEncoderDispatchWorkgroups(pipelines_.bind_own(merge_, ranges, words),
                                             span / 4 / 128 + 1, 1, 1);
  timeline_.require_accepted();
}

}  // namespace lanewise::detail::webgpu
