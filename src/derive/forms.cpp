#include "derive/forms.hpp"

#include <algorithm>

namespace lanewise::detail::derive {

std::optional<Form> combine(Form a, Bound factor, const Form& b) {
  const Interval reach = b.range();
  if (factor != 0 &&
      std::max(magnitude(reach.low), magnitude(reach.high)) > huge / magnitude(factor))
    return std::nullopt;
  a.constant += factor * b.constant;
  for (const Multiple& term : b.terms) {
    const auto same = std::ranges::find(a.terms, term.digit, &Multiple::digit);
    if (same != a.terms.end()) {
      same->factor += factor * term.factor;
    } else {
      a.terms.push_back({term.digit, factor * term.factor, term.count});
    }
  }
  std::erase_if(a.terms, [](const Multiple& term) { return term.factor == 0; });
  std::ranges::sort(a.terms, {}, [](const Multiple& term) { return magnitude(term.factor); });
  return a;
}

Form form_of(Digit digit, Interval range) {
  if (range.high <= range.low) return {range.low};
  return {range.low, {{digit, 1, range.high - range.low + 1}}};
}

bool may_be_equal(const Form& x, const Form& y, std::set<Digit>& equal) {
  for (std::size_t m = x.terms.size(), n = y.terms.size();; --m, --n) {
    if (x.range(m).meet(y.range(n)).is_empty()) return false;
    if (m == 0 || n == 0) break;
    const Multiple& top = x.terms[m - 1];
    const Interval left = x.range(m - 1);
    const Interval right = y.range(n - 1);
    if (top.factor != y.terms[n - 1].factor ||
        std::max(left.high - right.low, right.high - left.low) >= magnitude(top.factor))
      break;
    if (top.digit == y.terms[n - 1].digit) equal.insert({top.digit.kind, top.digit.which});
  }
  return true;
}

}  // namespace lanewise::detail::derive
