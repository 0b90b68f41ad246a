// The ranks of an `MPI_Comm`. This is the only file that needs MPI.
#include <algorithm>

#include "grid/adopted.hpp"
#include "lanewise/core/error.hpp"
#include "lanewise/grid/mpi.hpp"

namespace lanewise::detail {
namespace {

using grid::Ranks;

bool mpi_serves_any_thread() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level >= MPI_THREAD_SERIALIZED;
}

bool is_mpi_main_thread() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  return is_main != 0;
}

/// Its communicator ends the job on an error, so no call's status needs checking.
class MpiTransport : public grid::Transport {
 public:
  explicit MpiTransport(MPI_Comm users) {
    MPI_Comm_dup(users, &comm_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank);
    MPI_Comm_size(comm_, &size);
    serves_any_thread = mpi_serves_any_thread();
  }

  int send(int peer, int tag, std::span<const std::byte> bytes) override {
    const int transfer = free_number();
    MPI_Isend(bytes.data(), count(bytes), MPI_BYTE, peer, tag, comm_, &requests_[transfer]);
    return transfer;
  }
  int receive(int peer, int tag, std::span<std::byte> bytes) override {
    const int transfer = free_number();
    MPI_Irecv(bytes.data(), count(bytes), MPI_BYTE, peer, tag, comm_, &requests_[transfer]);
    return transfer;
  }
  int all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const int transfer = free_number();
    MPI_Iallgather(own.data(), count(own), MPI_BYTE, all.data(), count(own), MPI_BYTE, comm_,
                   &requests_[transfer]);
    return transfer;
  }
  bool test(int transfer) override {
    int done = 0;
    MPI_Test(&requests_[transfer], &done, MPI_STATUS_IGNORE);
    return done != 0;
  }
  void abort() override { MPI_Abort(MPI_COMM_WORLD, 1); }
  void close() override { MPI_Comm_free(&comm_); }
  bool is_main_thread() override { return is_mpi_main_thread(); }

 private:
  static int count(std::span<const std::byte> bytes) { return static_cast<int>(bytes.size()); }

  int free_number() {
    const auto number = std::ranges::find(requests_, MPI_REQUEST_NULL) - requests_.begin();
    if (number == std::ssize(requests_)) requests_.push_back(MPI_REQUEST_NULL);
    return static_cast<int>(number);
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  std::vector<MPI_Request> requests_;
};

/// Gives the key of the attribute that holds a communicator's `Adoption`.
int start_watching() {
  const auto on_free = [](MPI_Comm /*comm*/, int /*key*/, void* adoption, void* /*extra*/) {
    grid::disown_ranks(reinterpret_cast<grid::Adoption>(adoption));
    return MPI_SUCCESS;
  };
  const auto on_end = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
    grid::leave_all_ranks();
    return MPI_SUCCESS;
  };
  int key = 0;
  // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_end, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key, nullptr);
  return key;
}

}  // namespace

std::shared_ptr<Ranks> NativeCommunicator<MPI_Comm>::adopt(MPI_Comm comm) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) {
    throw ValueError("a communicator is used while MPI is not running.",
                     "use it between MPI_Init and MPI_Finalize.");
  }
  grid::require_mpi_thread(mpi_serves_any_thread(), is_mpi_main_thread());
  int joins_two_groups = 0;
  if (comm != MPI_COMM_NULL) MPI_Comm_test_inter(comm, &joins_two_groups);
  if (comm == MPI_COMM_NULL || joins_two_groups != 0) {
    throw ValueError("the communicator is MPI_COMM_NULL, or joins two groups.",
                     "pass an intracommunicator that this rank belongs to.");
  }
  static const int key = start_watching();
  void* adoption = nullptr;
  int found = 0;
  MPI_Comm_get_attr(comm, key, static_cast<void*>(&adoption), &found);
  if (found == 0) {
    adoption = reinterpret_cast<void*>(grid::adopt_ranks(std::make_unique<MpiTransport>(comm)));
    MPI_Comm_set_attr(comm, key, adoption);
  }
  return grid::adopted_ranks(reinterpret_cast<grid::Adoption>(adoption));
}

}  // namespace lanewise::detail
