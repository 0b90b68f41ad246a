// The ranks of an `MPI_Comm`. This is the only file that needs MPI.
#include <algorithm>

#include "grid/ranks.hpp"
#include "lanewise/core/error.hpp"
#include "lanewise/grid/mpi.hpp"

namespace lanewise::detail {
namespace {

using grid::Ranks;

/// Its communicator ends the job on an error, so no call's status needs checking.
class MpiTransport : public grid::Transport {
 public:
  explicit MpiTransport(MPI_Comm users) {
    MPI_Comm_dup(users, &comm_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank);
    MPI_Comm_size(comm_, &size);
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

/// Every communicator that has been adopted. Each carries its `Ranks` as an attribute.
class Registry {
 public:
  Registry() {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key_, nullptr);
    // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
    int at_end = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &at_end, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, at_end, this);
  }

  std::shared_ptr<Ranks> ranks_of(MPI_Comm comm) {
    Ranks* known = nullptr;
    int found = 0;
    MPI_Comm_get_attr(comm, key_, static_cast<void*>(&known), &found);
    if (found != 0) return *std::ranges::find(all_, known, [](auto& each) { return each.get(); });
    all_.push_back(std::make_shared<Ranks>(std::make_unique<MpiTransport>(comm)));
    MPI_Comm_set_attr(comm, key_, all_.back().get());
    return all_.back();
  }

 private:
  static int leave(MPI_Comm /*self*/, int /*key*/, void* registry, void* /*extra*/) {
    const auto& all = static_cast<Registry*>(registry)->all_;
    for (const std::shared_ptr<Ranks>& ranks : all) ranks->start_leaving();
    for (const std::shared_ptr<Ranks>& ranks : all) ranks->finish_leaving();
    return MPI_SUCCESS;
  }

  int key_ = 0;
  std::vector<std::shared_ptr<Ranks>> all_;
};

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
  int joins_two_groups = 0;
  if (comm != MPI_COMM_NULL) MPI_Comm_test_inter(comm, &joins_two_groups);
  if (comm == MPI_COMM_NULL || joins_two_groups != 0) {
    throw ValueError("the communicator is MPI_COMM_NULL, or joins two groups.",
                     "pass an intracommunicator that this rank belongs to.");
  }
  static auto& registry = *new Registry;  // MPI_Finalize may be called after statics are destroyed.
  return registry.ranks_of(comm);
}

}  // namespace lanewise::detail
