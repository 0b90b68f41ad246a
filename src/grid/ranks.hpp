// Messages between ranks, and the watch that turns one rank's failure into the end of the job.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lanewise/core/export.hpp"

namespace lanewise::detail::grid {

/// What is needed from MPI. The C++ component and mpi4py each implement it, on a communicator that
/// nothing else uses. A call starts a transfer, and returns a number that names it.
struct Transport {
  Transport() = default;
  virtual ~Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  virtual int send(int peer, int tag, std::span<const std::byte> bytes) = 0;
  virtual int receive(int peer, int tag, std::span<std::byte> bytes) = 0;
  virtual int all_gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// Whether it has ended. If so, its number is free again.
  virtual bool test(int transfer) = 0;
  /// Ends every rank's process.
  virtual void abort() = 0;
  /// Frees its communicator. No transfer is under way, and no other call follows.
  virtual void close() = 0;
  /// Whether this thread is the one that started MPI.
  virtual bool is_main_thread() = 0;

  int rank = 0;
  int size = 1;
  bool serves_any_thread = false;  // Whether MPI's level is at least `MPI_THREAD_SERIALIZED`.
};

/// Throws unless this thread may call MPI.
LANEWISE_EXPORT void require_mpi_thread(bool serves_any_thread, bool is_main_thread);

/// Ranks count the operations that they take part in. One that leaves tells the next rank its count
/// and its last error, so that this one knows whether it waits in vain. For one thread at a time.
class Ranks {
 public:
  explicit Ranks(std::unique_ptr<Transport> transport);

  int rank() const { return transport_->rank; }
  int size() const { return transport_->size; }

  /// Runs one operation that all ranks take part in. If `work` throws, the others could never
  /// finish, so the job ends with its message.
  void together(const std::function<void()>& work);
  /// For use inside `together`. The bytes must live until `wait` returns.
  void send(int peer, int tag, std::span<const std::byte> bytes);
  void receive(int peer, int tag, std::span<std::byte> bytes);
  void wait();

  // Whole operations.
  /// `all` gets the bytes of each rank in turn.
  void all_gather(std::span<const std::byte> own, std::span<std::byte> all);
  /// Whether all ranks have the same bytes.
  bool agree_on(const std::string& bytes);
  /// Calls `check` on `root`. If it throws, every rank does.
  void check_on(int root, const std::function<void()>& check);

  /// Says farewell to the next rank, and frees the communicator once that has gone and the previous
  /// rank's has come. It does not wait: call it until it returns true, and then no more.
  bool try_leaving();

 private:
  struct Farewell {
    std::uint64_t operations = 0;
    std::array<char, 1024> error{};
  };

  int previous() const { return (rank() + size() - 1) % size(); }
  void watch_previous();
  [[noreturn]] void end_job(const std::string& message);

  std::unique_ptr<Transport> transport_;
  std::vector<int> transfers_;
  std::uint64_t operations_ = 0;
  bool left_ = false;
  Farewell own_, previous_;
  int farewell_;  // The transfer that brings `previous_`, or -1 once it is here.
};

}  // namespace lanewise::detail::grid
