#include "grid/ranks.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/report.hpp"

namespace lanewise::detail::grid {
namespace {

constexpr int farewell_tag = 1000;
/// MPI counts in int.
constexpr std::size_t longest_message = std::size_t{1} << 30;

template <class Byte, class Start>
void in_pieces(std::span<Byte> bytes, const Start& start) {
  for (std::size_t done = 0; done < bytes.size(); done += longest_message)
    start(bytes.subspan(done, std::min(longest_message, bytes.size() - done)));
}

}  // namespace

void require_mpi_thread(bool serves_any_thread, bool is_main_thread) {
  if (serves_any_thread || is_main_thread) return;
  throw ValueError(
      "ranks are asked to communicate on a thread that did not start MPI, and MPI was started for "
      "one thread only.",
      "make the call on that thread, or give MPI_Init_thread the level MPI_THREAD_SERIALIZED.");
}

Ranks::Ranks(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)),
      farewell_(transport_->receive(previous(), farewell_tag,
                                    std::as_writable_bytes(std::span(&previous_, 1)))) {}

void Ranks::together(const std::function<void()>& work) {
  if (left_) {
    throw ValueError("ranks are asked to communicate after MPI was finalised.",
                     "finish with every grid that has a communicator before MPI_Finalize.");
  }
  if (!transport_->serves_any_thread) require_mpi_thread(false, transport_->is_main_thread());
  ++operations_;
  try {
    work();
  } catch (const std::exception& error) {
    end_job(fmt::format("rank {} failed while the others waited for it: {}", rank(), error.what()));
  }
}

void Ranks::send(int peer, int tag, std::span<const std::byte> bytes) {
  in_pieces(bytes, [&](auto piece) { transfers_.push_back(transport_->send(peer, tag, piece)); });
}

void Ranks::receive(int peer, int tag, std::span<std::byte> bytes) {
  in_pieces(bytes,
            [&](auto piece) { transfers_.push_back(transport_->receive(peer, tag, piece)); });
}

void Ranks::wait() {
  for (; !transfers_.empty(); transfers_.pop_back()) {
    while (!transport_->test(transfers_.back())) {
      watch_previous();
      std::this_thread::yield();
    }
  }
}

void Ranks::all_gather(std::span<const std::byte> own, std::span<std::byte> all) {
  together([&] {
    transfers_.push_back(transport_->all_gather(own, all));
    wait();
  });
}

bool Ranks::agree_on(const std::string& bytes) {
  const std::size_t own = std::hash<std::string>()(bytes);
  std::vector<std::size_t> all(size());
  all_gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  return std::ranges::count(all, own) == size();
}

void Ranks::check_on(int root, const std::function<void()>& check) {
  std::exception_ptr failure;
  try {
    if (rank() == root) check();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (agree_on(failure ? "failed" : "")) return;
  std::array<char, 1024> text{};
  together([&] {
    if (failure) last_error().copy(text.data(), text.size() - 1);
    for (int other = 0; other < size() && failure; ++other) {
      if (other != root) send(other, 0, std::as_bytes(std::span(text)));
    }
    if (!failure) receive(root, 0, std::as_writable_bytes(std::span(text)));
    wait();
  });
  if (failure) std::rethrow_exception(failure);
  const std::string message = text.data();
  throw ValueError(fmt::format("on rank {}, {}", root, message.substr(0, message.find("\nFix: "))),
                   "correct that rank's argument.");
}

void Ranks::watch_previous() {
  if (farewell_ >= 0 && transport_->test(farewell_)) farewell_ = -1;
  if (farewell_ >= 0 || previous_.operations >= operations_) return;
  const std::string error = previous_.error.data();
  end_job(fmt::format(
      "rank {} stopped after {} of the operations that ranks do together, and rank {} needs it for "
      "number {}.{}",
      previous(), previous_.operations, rank(), operations_,
      error.empty() ? "\nFix: make the same calls on every rank." : " Its last error: " + error));
}

bool Ranks::try_leaving() {
  if (!std::exchange(left_, true)) {
    own_.operations = operations_;
    last_error().copy(own_.error.data(), own_.error.size() - 1);
    send((rank() + 1) % size(), farewell_tag, std::as_bytes(std::span(&own_, 1)));
  }
  while (!transfers_.empty() && transport_->test(transfers_.back())) transfers_.pop_back();
  watch_previous();
  if (!transfers_.empty() || farewell_ >= 0) return false;
  transport_->close();
  return true;
}

void Ranks::end_job(const std::string& message) {
  warn(message);
  transport_->abort();
  std::_Exit(1);
}

}  // namespace lanewise::detail::grid
