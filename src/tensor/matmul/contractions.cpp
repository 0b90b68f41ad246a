// `tensordot` and `einsum`: views that turn sums of products over any axes into matrix products.
#include <algorithm>
#include <cctype>
#include <map>

#include "core/report.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/products.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

/// One character for each axis. Those under an ellipsis get digits, counted from its end.
using Labels = std::string;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Test>
Labels those(Labels labels, const Test& test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

/// A tensor whose axes have different labels.
struct Term {
  std::int64_t size_of(const Labels& some) const { return shape_of(some).size(); }
  Shape shape_of(const Labels& some) const {
    Shape shape;
    for (const char label : some) shape.push_back(x.shape()[axis_of(label)]);
    return shape;
  }
  std::vector<int> axes_of(const Labels& some) const {
    std::vector<int> axes;
    for (const char label : some) axes.push_back(axis_of(label));
    return axes;
  }
  int axis_of(char label) const { return static_cast<int>(labels.find(label)); }

  /// With size 1 for the labels that it lacks.
  Tensor arranged(const Labels& order) const {
    Layout layout{{}, {}, x.layout().offset};
    for (const char label : order) {
      layout.shape.push_back(has(labels, label) ? x.shape()[axis_of(label)] : 1);
      layout.strides.push_back(has(labels, label) ? x.strides()[axis_of(label)] : 0);
    }
    return x.viewed(layout, false);
  }
  /// Summed over the labels that are not `needed`.
  Term reduced_to(const Labels& needed) const {
    const Labels gone = those(labels, [&](char label) { return !has(needed, label); });
    if (gone.empty()) return *this;
    return {sum(x, {.axis = axes_of(gone), .dtype = x.dtype()}),
            those(labels, [&](char label) { return has(needed, label); })};
  }

  Tensor x;
  Labels labels;
};

/// Each label that is not `needed` is in both.
Term contract(const Term& a, const Term& b, const Labels& needed) {
  const auto is_shared = [&](char label) { return has(a.labels, label) && has(b.labels, label); };
  const Labels batch = those(a.labels, [&](char k) { return is_shared(k) && has(needed, k); });
  const Labels summed = those(a.labels, [&](char k) { return !has(needed, k); });
  const Labels rows = those(a.labels, std::not_fn(is_shared));
  const Labels columns = those(b.labels, std::not_fn(is_shared));
  const Labels result = batch + rows + columns;
  if (summed.empty()) return {a.arranged(result) * b.arranged(result), result};
  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    return reshape(term.arranged(batch + down + across),
                   {term.size_of(batch), term.size_of(down), term.size_of(across)});
  };
  Shape shape = a.shape_of(batch + rows);
  for (const std::int64_t size : b.shape_of(columns)) shape.push_back(size);
  return {reshape(matmul(matrices(a, rows, summed), matrices(b, summed, columns)), shape), result};
}

class Einsum {
 public:
  Einsum(std::string_view subscripts, const std::vector<Tensor>& operands)
      : subscripts_(subscripts), operands_(operands) {
    std::string text(subscripts);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow) + ",";
    if (std::ranges::count(inputs, ',') != std::ssize(operands))
      refuse("they are for another number of tensors", "give one group of letters for each.");
    DType type = bool_;
    std::vector<Labels> given;
    for (std::size_t start = 0; start < inputs.size(); start = inputs.find(',', start) + 1) {
      const Tensor& x = operands[given.size()];
      require_same_device(operands[0], x, "einsum");
      type = promote(type, x.dtype());
      given.push_back(read(inputs.substr(start, inputs.find(',', start) - start), x.rank()));
      note_sizes(given.back(), x.shape());
    }
    read_output(arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2)));
    for (std::size_t k = 0; k < given.size(); ++k)
      terms_.push_back(term_of(converted(operands[k], type), given[k]));
  }

  Tensor run() {
    const bool only_rearranges = terms_.size() == 1 && terms_[0].labels.size() == output_.size();
    for (std::size_t k = 0; k < terms_.size(); ++k)
      terms_[k] = terms_[k].reduced_to(needed_without(k, k));
    while (terms_.size() > 1) {
      const auto [first, second] = best_pair();
      terms_[first] = contract(terms_[first], terms_[second], needed_without(first, second));
      terms_.erase(terms_.begin() + static_cast<std::ptrdiff_t>(second));
    }
    const Tensor result = terms_[0].arranged(output_);
    const bool is_new = std::ranges::none_of(
        operands_, [&](const Tensor& x) { return x.storage() == result.storage(); });
    // As in NumPy, one operand that is only rearranged gives a view.
    if (!is_new && only_rearranges)
      return result.viewed(result.layout(), operands_[0].is_writable());
    return is_new && result.layout().is_contiguous() ? result.viewed(result.layout(), true)
                                                     : copy_of(result);
  }

 private:
  [[noreturn]] void refuse(const std::string& problem, const char* fix) const {
    std::string shapes;
    for (const Tensor& x : operands_) shapes += (shapes.empty() ? "" : ", ") + to_string(x.shape());
    throw ValueError(fmt::format("einsum: the subscripts \"{}\" do not suit the shapes {}: {}.",
                                 subscripts_, shapes, problem),
                     fix);
  }

  /// `rank` is that of an operand, or -1 for the result.
  Labels read(std::string text, int rank) const {
    const std::size_t dots = text.find("...");
    if (dots != std::string::npos) text.erase(dots, 3);
    if (!std::ranges::all_of(text, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; }))
      refuse("they have a character that is no letter", "write them as in \"...ij,jk->...ik\".");
    const auto hidden = rank < 0 ? std::ranges::count_if(
                                       sizes_, [](const auto& entry) { return entry.first <= '9'; })
                                 : rank - std::ssize(text);
    if (hidden < 0 || (hidden > 0 && dots == std::string::npos))
      refuse("a group has the wrong number of axes",
             "give a letter for each axis, or use \"...\".");
    for (int k = 0; k < hidden; ++k) text.insert(dots, 1, static_cast<char>('0' + k));
    return text;
  }

  void note_sizes(const Labels& labels, const Shape& shape) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const char label = labels[axis];
      std::int64_t& size = sizes_.try_emplace(label, 1).first->second;
      if ((size != 1 && shape[axis] != 1 && size != shape[axis]) ||
          shape[axis] != shape[static_cast<int>(labels.find(label))]) {
        refuse(fmt::format("the sizes of {} differ", label <= '9' ? "..." : Labels(1, label)),
               "give axes with one letter one size.");
      }
      if (shape[axis] != 1) size = shape[axis];
      ++uses_[label];
    }
  }

  void read_output(const std::optional<std::string>& text) {
    output_ = read(text.value_or("..."), -1);
    for (const auto& [label, uses] : uses_) {
      if (!text && label > '9' && uses == 1) output_ += label;
    }
    for (const char label : output_) {
      if (uses_.contains(label) && std::ranges::count(output_, label) == 1) continue;
      refuse(fmt::format("the result repeats {}, or no operand has it", label),
             "after the arrow, use letters of the operands, each once.");
    }
  }

  /// A repeated label takes a diagonal, and an axis that is only broadcast is left out.
  Term term_of(const Tensor& x, const Labels& given) const {
    Layout layout{{}, {}, x.layout().offset};
    Labels labels;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.shape()[axis] != sizes_.at(given[axis])) continue;
      if (!has(labels, given[axis])) {
        labels += given[axis];
        layout.shape.push_back(x.shape()[axis]);
        layout.strides.push_back(0);
      }
      layout.strides[static_cast<int>(labels.find(given[axis]))] += x.strides()[axis];
    }
    return {x.viewed(layout, false), labels};
  }

  Labels needed_without(std::size_t first, std::size_t second) const {
    Labels needed = output_;
    for (std::size_t k = 0; k < terms_.size(); ++k)
      needed += k != first && k != second ? terms_[k].labels : "";
    return needed;
  }

  /// The two whose product is smallest, beside their own sizes.
  std::pair<std::size_t, std::size_t> best_pair() const {
    std::map<double, std::pair<std::size_t, std::size_t>> by_growth;
    for (std::size_t second = 1; second < terms_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const Term &a = terms_[first], &b = terms_[second];
        const Labels needed = needed_without(first, second);
        double size = 1;
        for (const auto& [label, length] : sizes_) {
          if (has(needed, label) && has(a.labels + b.labels, label))
            size *= static_cast<double>(length);
        }
        by_growth.try_emplace(size - static_cast<double>(a.x.size() + b.x.size()), first, second);
      }
    }
    return by_growth.begin()->second;
  }

  std::string_view subscripts_;
  const std::vector<Tensor>& operands_;
  std::map<char, std::int64_t> sizes_;
  std::map<char, int> uses_;
  Labels output_;
  std::vector<Term> terms_;
};

}  // namespace

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& of_a, const Axes& of_b) {
  require_same_device(a, b, "tensordot");
  const std::vector<int> left = resolve(of_a, a.rank(), "tensordot");
  const std::vector<int> right = resolve(of_b, b.rank(), "tensordot");
  Term first{a, Labels("abcdefgh", a.rank())}, second{b, Labels("ABCDEFGH", b.rank())};
  Labels needed = first.labels + second.labels;
  for (std::size_t k = 0; k < std::max(left.size(), right.size()); ++k) {
    if (left.size() != right.size() || a.shape()[left[k]] != b.shape()[right[k]]) {
      throw ValueError(fmt::format("tensordot: the shapes {} and {} differ on the summed axes.",
                                   to_string(a.shape()), to_string(b.shape())),
                       "give as many axes of each, with the same sizes in pairs.");
    }
    std::erase(needed, second.labels[right[k]] = first.labels[left[k]]);
  }
  return contract(first, second, needed).x;
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || count > std::min(a.rank(), b.rank())) {
    throw ValueError(fmt::format("tensordot: the shapes {} and {} cannot be summed over {} axes.",
                                 to_string(a.shape()), to_string(b.shape()), count),
                     "give a count from 0 to the lower rank.");
  }
  std::vector<int> last, first;
  for (int k = 0; k < count; ++k) {
    last.push_back(k - count);
    first.push_back(k);
  }
  return tensordot(a, b, last, first);
}

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  return as_one_operation([&] { return Einsum(subscripts, operands).run(); });
}

}  // namespace lanewise
