// `x[key]` by NumPy's rules, and the functions that choose or count elements.
#include "lanewise/tensor/indexing.hpp"

#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/tensor.hpp"
#include "lanewise/tensor/counting.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/defer/single_element.hpp"

namespace lanewise::python {
namespace {

using detail::IndexPart;
using detail::Subscript;

nb::object asarray_beside(const Tensor& x, nb::handle value, nb::handle dtype) {
  return nb::module_::import_("lanewise")
      .attr("asarray")(value, "dtype"_a = dtype, "device"_a = x.device());
}

/// A tensor, a NumPy array, a sequence or a bool as positions or a mask; else nothing.
std::optional<Tensor> chooser_in(const Tensor& x, nb::handle part) {
  if (PyLong_CheckExact(part.ptr()) || PySlice_Check(part.ptr()) || part.is_none())
    return std::nullopt;
  if (const Tensor* tensor = instance_of<Tensor>(part)) return *tensor;
  const nb::module_ numpy = nb::module_::import_("numpy");
  const bool is_list =
      PyList_Check(part.ptr()) || PyTuple_Check(part.ptr()) || PyRange_Check(part.ptr());
  if (!is_list && !PyBool_Check(part.ptr()) && !nb::isinstance(part, numpy.attr("ndarray")) &&
      !nb::isinstance(part, numpy.attr("bool_")))
    return std::nullopt;
  auto chooser = nb::cast<Tensor>(asarray_beside(x, numpy.attr("asarray")(part), nb::none()));
  if (!is_list || chooser.size() != 0) return chooser;
  return without_gil([&] { return astype(chooser, int32); });
}

Subscript subscript_of(nb::handle part) {
  if (part.is_none()) return newaxis;
  if (part.is(Py_Ellipsis)) return ellipsis;
  if (PySlice_Check(part.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    // Ends that are left out become the extreme integers, which the library clamps.
    if (PySlice_Unpack(part.ptr(), &start, &stop, &step) == 0) return Slice{start, stop, step};
    PyErr_Clear();
    throw IndexError(fmt::format("a tensor is given {}.", nb::repr(part).c_str()),
                     "slice with integers, and a step that is not 0.");
  }
  try {
    return Reader<std::int64_t>::read(part, "a tensor's index");
  } catch (const ValueError& error) {
    throw IndexError(error);
  } catch (const TypeError&) {
    throw IndexError(fmt::format("a tensor is indexed with {}.", describe(part)),
                     "use integers, slices, None, ..., or arrays of integers or bools.");
  }
}

class Key {
 public:
  Key(const Tensor& x, nb::handle key) {
    if (!PyTuple_Check(key.ptr())) add(x, key);
    if (!PyTuple_Check(key.ptr())) return;
    for (const nb::handle part : key) add(x, part);
  }

  /// Whether it has no arrays, and so gives a view.
  bool is_basic() const { return choosers_.empty(); }

  /// Whether its arrays are single positions on the device, where NumPy would have scalars.
  bool has_only_positions() const { return !is_basic() && positions_ == choosers_.size(); }

  bool has_ellipsis() const {
    return std::ranges::count(basic_, Subscript::Kind::ellipsis, &Subscript::kind) != 0;
  }

  Tensor view_of(const Tensor& x) const try {
    return x.subscript(basic_);
  } catch (const ValueError& error) {
    throw IndexError(error);
  }

  detail::IndexList list() const {
    std::vector<IndexPart> parts(basic_.begin(), basic_.end());
    for (const auto& [place, chooser] : choosers_) parts[place] = chooser;
    return detail::IndexList(std::move(parts));
  }

 private:
  void add(const Tensor& x, nb::handle part) {
    const std::optional<Tensor> chooser = chooser_in(x, part);
    if (chooser && detail::is_inexact(chooser->dtype())) {
      throw IndexError(
          fmt::format("a tensor is indexed with an array of {}.", to_string(chooser->dtype())),
          "convert it to integers, or compare it to get a mask.");
    }
    if (instance_of<Tensor>(part) != nullptr && chooser->rank() == 0 && chooser->dtype() != bool_)
      ++positions_;
    if (chooser) choosers_.emplace_back(basic_.size(), *chooser);
    basic_.push_back(chooser ? Subscript(Slice{}) : subscript_of(part));
  }

  std::vector<Subscript> basic_;
  std::vector<std::pair<std::size_t, Tensor>> choosers_;  // With their places among the others.
  std::size_t positions_ = 0;
};

/// Shapes that do not suit an index are an `IndexError`, as in NumPy.
template <class Work>
auto with_index(const Work& work) try {
  return without_gil(work);
} catch (const ValueError& error) {
  throw IndexError(error);
}

detail::TensorOperand values_for(const Tensor& x, nb::handle value, const char* action) {
  const bool is_ready = instance_of<Tensor>(value) != nullptr || number_operand(value);
  return Reader<detail::TensorOperand>::read(
      is_ready ? nb::borrow(value) : asarray_beside(x, value, to_python(x.dtype())), action);
}

/// As in NumPy, an index that leaves no axes gives a value, unless it has an ellipsis.
Tensor get_item(const Tensor& x, nb::handle given) {
  const Key key(x, given);
  Tensor part = key.is_basic() ? key.view_of(x) : with_index([&] { return gather(x, key.list()); });
  if (part.rank() != 0 || key.has_ellipsis())
    return key.has_only_positions() ? detail::tensor::as_picked(part) : part;
  if (!key.is_basic()) return detail::tensor::as_element(part);
  return without_gil([&] { return detail::tensor::copy_element(part); });
}

void set_item(nb::pointer_and_handle<Tensor> self, nb::handle given, nb::handle value) {
  // SciPy patches an element that has a name through a mask, since it cannot ask what is writable.
  const Tensor* mask = instance_of<Tensor>(given);
  const bool patches = mask != nullptr && mask->dtype() == bool_ && self.p->size() == 1 &&
                       detail::tensor::is_element(*self.p) && Py_REFCNT(self.h.ptr()) > 1;
  const Tensor x = patches ? self.p->viewed(self.p->layout(), true) : *self.p;
  const Key key(x, given);
  detail::TensorOperand source = values_for(x, value, "assignment");
  if (!key.is_basic()) return with_index([&] { scatter(x, key.list(), std::move(source)); });
  const Tensor target = key.view_of(x);
  // On a view, `x[k] += y` ends by assigning the view to itself.
  if (!source.is_number && source.tensor.storage() == target.storage() &&
      source.tensor.layout() == target.layout() && source.tensor.dtype() == target.dtype() &&
      target.is_writable())
    return;
  without_gil([&] { target.assign(std::move(source)); });
}

void add_at(Given<Tensor> given, nb::handle index, nb::handle values) {
  const Tensor x = given.read("scatter_add");
  const Key key(x, index);
  // Floats on the host stay floats, so that adding them to integers is refused and not truncated.
  const bool is_host_array = instance_of<Tensor>(values) == nullptr && !number_operand(values);
  nb::object converted = nb::borrow(values);
  if (is_host_array && !detail::is_inexact(x.dtype()))
    converted = asarray_beside(x, values, nb::none());
  detail::TensorOperand source = values_for(x, converted, "scatter_add");
  with_index([&] { scatter_add(x, key.list(), std::move(source)); });
}

std::pair<Tensor, Tensor> count_into_bins(Given<Tensor> given, nb::handle bins,
                                          Given<std::optional<Range>> range) {
  const Tensor x = given.read("histogram");
  HistogramOptions options{.range = range.read("histogram")};
  const Tensor* tensor = instance_of<Tensor>(bins);
  std::optional<Tensor> edges;
  if (tensor != nullptr || PySequence_Check(bins.ptr()) != 0) {
    edges = tensor != nullptr
                ? *tensor
                : nb::cast<Tensor>(asarray_beside(
                      x, nb::module_::import_("numpy").attr("asarray")(bins), nb::none()));
  } else {
    options.bins = Reader<std::int64_t>::read(bins, "histogram");
  }
  const Histogram result =
      without_gil([&] { return edges ? histogram(x, *edges) : histogram(x, options); });
  return {result.counts, result.edges};
}

}  // namespace

void bind_indexing(nb::module_& module) {
  tensor_class()
      .def("__getitem__", get_item, "key"_a.none())
      .def("__setitem__", set_item, "key"_a.none(), "value"_a.none());
  module.def(
      "scatter_add", add_at, "x"_a, "index"_a.none(), "values"_a,
      "`x[index] += values`, where a position that repeats gets all its values: NumPy's `add.at`.");
  define(module, "take", take, "x"_a, "indices"_a, "axis"_a = nb::none(),
         "The elements at `indices` on an axis; without one, of the flattened tensor.");
  define(module, "take_along_axis", take_along_axis, "x"_a, "indices"_a, "axis"_a = -1,
         "Picks along an axis by indices of the same rank, such as `argsort` gives.");
  module.def(
      "nonzero",
      [](Given<Tensor> given) {
        const Tensor x = given.read("nonzero");
        return nb::tuple(nb::cast(without_gil([&] { return nonzero(x); })));
      },
      nb::sig("def nonzero(x: Tensor, /) -> tuple[Tensor, ...]"),
      "For each axis, the positions of the elements that are not zero. It waits.");
  define(
      module, "bincount",
      +[](Tensor x, std::optional<Tensor> weights, std::int64_t minlength) {
        return bincount(x, {std::move(weights), minlength});
      },
      "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
      "How often each integer from 0 occurs, or the sum of its weights.");
  module.def("histogram", count_into_bins, "x"_a, "bins"_a = 10, "range"_a = nb::none(),
             "The counts and the edges. `bins` is a number of equal bins, or their edges.");
}

}  // namespace lanewise::python
