#include "gradient/input.hpp"

#include "lanewise/tensor/elementwise.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/defer/defer.hpp"

namespace lanewise::detail::gradient {

using tensor::Node;

Input::Input(const Tensor& given) : own(given), given_(given) {
  if (!is_float(given.dtype()) || given.size() == 0) return;
  has_borrowed_ = borrow();
  if (!has_borrowed_) own = copy_of(given);
  own = Tensor(own.storage(), own.layout(), given.is_writable());
  const Unobserved unobserved;
  if (!witness_.emplace(given).stands_for(given)) witness_.reset();
}

bool Input::borrow() {
  // A graph must find the caller's tensor in the same memory at each launch.
  if (is_recording()) return false;
  const Layout& view = given_.layout();
  Storage& callers = *given_.storage();
  callers.device.require_usable();
  auto storage = std::make_shared<Storage>(callers.graph, callers.type);
  const auto lock = callers.graph.lock();
  Node* const node = callers.node;
  if (node->handles != 1 || !can_be_replaced(*node, view)) return false;
  callers.node = callers.graph.add({tensor::Kind::map, Function::convert, node->type}, node->type,
                                   view.shape, {{node, view}}, 0);
  callers.node->is_spare = true;
  callers.node->mark = node->is_stored() ? node->allocation->mark : node->mark;
  storage->node = node;
  own = Tensor(std::move(storage), view, true);
  return true;
}

bool Input::has_rival() const { return witness_ && !witness_->stands_for(given_); }

Input::~Input() {
  witness_.reset();
  if (!has_borrowed_) return;
  Storage& callers = *given_.storage();
  Storage& borrower = *own.storage();
  const auto lock = callers.graph.lock();
  const Node& copy = *callers.node;
  if (copy.is_stored() || !copy.is_spare || copy.operands[0].source != borrower.node) return;
  std::swap(callers.node, borrower.node);
}

void Input::write_back() const {
  if (was_written()) given_.assign(own);
}

}  // namespace lanewise::detail::gradient
