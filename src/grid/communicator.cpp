#include "lanewise/grid/communicator.hpp"

#include "core/report.hpp"
#include "grid/derivative/follow.hpp"
#include "grid/ranks.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/streams/stream_state.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise {

int Communicator::rank() const { return ranks_ == nullptr ? 0 : ranks_->rank(); }
int Communicator::size() const { return ranks_ == nullptr ? 1 : ranks_->size(); }

// Every rank combines all the parts itself, so that the rules for types and NaN are the tensors'.
Tensor all_reduce(const Tensor& x, Reduce op, const Communicator& comm) {
  using namespace detail;
  Tensor parts = expand_dims(x, 0);
  if (comm.size() > 1) {
    require_may_wait(x.device().state());
    grid::Ranks& ranks = *comm.ranks();
    const std::string described = to_string(x.dtype()) + (" of shape " + to_string(x.shape()));
    if (!ranks.agree_on(described + static_cast<char>(op))) {
      throw ValueError(fmt::format("all_reduce on rank {} is given {}, and another rank's tensor "
                                   "or operation differs.",
                                   comm.rank(), described),
                       "reduce each rank's part to one shape first, as with lw::max.");
    }
    constexpr std::int64_t most_bytes = std::int64_t{1} << 30;
    if (x.size() > most_bytes / size_of(x.dtype())) {
      throw ValueError(fmt::format("all_reduce is given {}, and takes at most {}.", described,
                                   describe_bytes(most_bytes)),
                       "reduce it in slices.");
    }
    parts = is_complex(x.dtype()) ? view_as_complex(grid::perform_gather(view_as_real(x), comm))
                                  : grid::perform_gather(x, comm);
  }
  if (op == Reduce::sum) return sum(parts, {.axis = 0});
  return op == Reduce::min ? min(parts, {.axis = 0}) : max(parts, {.axis = 0});
}

}  // namespace lanewise
