// Which memory carries a derivative. The marks go with the contents: from a pending node to its
// allocation, so that every view, buffer and grid of that memory sees them.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail {
namespace gradient {

/// One derivative that is being taken. Its marks mean nothing once it has closed.
struct Level {
  enum class State : std::uint8_t {
    open,
    hidden,  // Its own rules are running, or those of a level further out.
    sealed,  // A function with a derivative of its own is running, and may not use its values.
    closed,
  };

  const std::thread::id thread = std::this_thread::get_id();
  std::atomic<State> state = State::open;
};

/// All of one memory, as `size` numbers in a row, for as long as it carries a derivative.
struct Variable {
  bool is_all(const Layout& view) const {
    return view.offset == 0 && view.shape.size() == size && view.is_contiguous();
  }

  std::shared_ptr<Level> level;
  DeviceState& device;
  DType type;
  std::int64_t size;
  bool was_written = false;
};

/// Whether a derivative would be lost if this thread used the contents unobserved.
bool is_followed(const Tensor& x);
bool is_followed(const Allocation& allocation);
/// Throws if it is followed by a level that cannot be told: a sealed one, or another thread's.
void require_within_reach(const Tensor& x);

/// Null if it has none.
std::shared_ptr<Variable> variable_of(const Tensor& x, const Level& level);
/// For the memory of `x`, which it does not mark.
std::shared_ptr<Variable> new_variable(const Tensor& x, const std::shared_ptr<Level>& level);
void mark(const Tensor& x, const std::shared_ptr<Variable>& variable);
void unmark(const Tensor& x, const Level& level);

/// Equal for views of one memory, until the next operation.
const void* identity_of(const Tensor& x);
/// All of the memory of `x`, in a row.
Tensor memory_of(const Tensor& x);
/// Whether it is all of its memory, in order, and nothing else can see that.
bool is_alone(const Tensor& x);
/// Whether the host or another library can read it unseen.
bool is_exposed(const Tensor& x);

}  // namespace gradient

struct Mark {
  std::shared_ptr<gradient::Variable> variable;
  std::shared_ptr<const Mark> next;
};

}  // namespace lanewise::detail
