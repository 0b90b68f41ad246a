#include "backends/cuda/staging.hpp"

#include <algorithm>
#include <cstring>

#include "core/host_threads.hpp"
#include "lanewise/core/error.hpp"

namespace lanewise::detail::cuda {
namespace {

constexpr std::size_t chunk_bytes = 2 << 20;
constexpr std::size_t most_threads = 8;
constexpr std::size_t chunk_count = 2 * most_threads;
constexpr std::size_t half_bytes = 256 << 10;

}  // namespace

void StagingRing::share(Handle stream, std::size_t bytes,
                        const std::function<void(std::size_t, std::size_t, std::size_t)>& work) {
  const std::lock_guard lock(mutex_);
  if (memory_ == nullptr)
    memory_ = GpuMemory::allocate_staging(context_, chunk_count * chunk_bytes);
  while (events_.size() < chunk_count) events_.emplace_back(context_, false);
  const std::size_t count = (bytes - 1) / chunk_bytes + 1;
  try {
    // Their number is a power of two, so no two threads share a chunk.
    on_host_threads(std::min(count, most_threads),
                    [&](std::size_t first, std::size_t step) { work(first, step, count); });
  } catch (const Error&) {
    Current(context_)->stream_synchronize(stream);  // A copy may be under way without its event.
    throw;
  }
  first_chunk_ += count;
}

StagingRing::Piece StagingRing::piece(std::size_t number, std::size_t total_bytes) {
  const std::size_t chunk = (first_chunk_ + number) % chunk_count;
  const std::size_t start = number * chunk_bytes;
  return {start,
          std::min(chunk_bytes, total_bytes - start),
          {memory_.get(), chunk * chunk_bytes},
          events_[chunk]};
}

void StagingRing::upload(Handle stream, Address target, const std::byte* source,
                         std::size_t bytes) {
  share(stream, bytes, [&](std::size_t first, std::size_t step, std::size_t count) {
    const Current driver(context_);
    for (std::size_t number = first; number < count; number += step) {
      const Piece part = piece(number, bytes);
      part.moved.wait();
      std::memcpy(memory_->host + part.chunk.offset, source + part.start, part.bytes);
      driver->check(driver->copy(target + part.start, address_of(part.chunk), part.bytes, stream),
                    "copy to the device");
      part.moved.record(stream);
    }
  });
}

void StagingRing::download(Handle stream, std::byte* target, Address source, std::size_t bytes) {
  share(stream, bytes, [&](std::size_t first, std::size_t step, std::size_t count) {
    const Current driver(context_);
    const auto request = [&](std::size_t number) {
      if (number >= count) return;
      const Piece part = piece(number, bytes);
      part.moved.wait();
      driver->check(driver->copy(address_of(part.chunk), source + part.start, part.bytes, stream),
                    "copy from the device");
      part.moved.record(stream);
    };
    request(first);
    for (std::size_t number = first; number < count; number += step) {
      request(number + step);
      const Piece part = piece(number, bytes);
      part.moved.wait();
      std::memcpy(target + part.start, memory_->host + part.chunk.offset, part.bytes);
    }
  });
}

SmallUploads::SmallUploads(const Context& context)
    : context_(context),
      memory_(GpuMemory::allocate_staging(context, 2 * half_bytes)),
      drained_{{context, false}, {context, false}} {}

void SmallUploads::upload(Handle stream, Address target, const std::byte* source,
                          std::size_t bytes) {
  if (used_ + bytes > half_bytes) {
    drained_[half_].record(stream);
    drained_[1 - half_].wait();
    half_ = 1 - half_;
    used_ = 0;
  }
  const Place place{memory_.get(), half_ * half_bytes + used_};
  used_ += (bytes + 63) / 64 * 64;
  std::memcpy(memory_->host + place.offset, source, bytes);
  context_.driver.check(Current(context_)->copy(target, address_of(place), bytes, stream),
                        "copy to the device");
}

}  // namespace lanewise::detail::cuda
