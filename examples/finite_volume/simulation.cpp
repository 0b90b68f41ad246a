#include "simulation.hpp"

#include <algorithm>
#include <numeric>

#include "steps.hpp"

namespace finite_volume {
namespace {

enum class Stepping : std::uint8_t {
  unsplit,
  two_stages,  // Unsplit, by Heun's method.
  split,       // A sweep along each axis, in an order that alternates.
};

struct Scheme {
  std::string name;
  bool is_gas;
  Stepping stepping;
  float courant;
  std::function<std::vector<lw::Stencil>()> record;
};

template <class Law>
Scheme scheme(const char* name, Stepping stepping, float courant, Flux<Law> flux) {
  const auto record = [=]() -> std::vector<lw::Stencil> {
    using Make = Steps<Law>;
    if (stepping == Stepping::split) return {Make::forward(flux, {0}), Make::forward(flux, {1})};
    if (stepping == Stepping::unsplit) return {Make::forward(flux, {0, 1})};
    return {Make::forward(flux, {0, 1}), Make::corrector(flux)};
  };
  return {name, std::is_same_v<Law, Euler>, stepping, courant, record};
}

std::vector<Scheme> schemes_for(bool is_gas) {
  using Water = ShallowWater;
  using enum Stepping;
  if (is_gas)
    return {scheme<Euler>("central-upwind", split, 0.7f, hancock<central_upwind<Euler>, Euler>)};
  return {scheme<Water>("kp", two_stages, 0.25f, kurganov_petrova),
          scheme<Water>("kp-split", split, 0.7f, hancock<central_upwind<Water>, Water>),
          scheme<Water>("lax-friedrichs", unsplit, 0.45f, lax_friedrichs<Water, 2>),
          scheme<Water>("force", split, 0.9f, force<Water>),
          scheme<Water>("hll", split, 0.8f, first_order<hll, Water>),
          scheme<Water>("hll2", split, 0.7f, hancock<hll, Water>),
          scheme<Water>("waf", split, 0.7f, waf)};
}

template <class Items>
auto find_named(const Items& items, const std::string& name, const std::string& what) {
  std::string known;
  for (auto item = std::begin(items); item != std::end(items); ++item) {
    if (item->name == name) return item;
    known.append(known.empty() ? "" : ", ").append(item->name);
  }
  throw lw::ValueError("there is no " + what + " \"" + name + "\".", "choose from " + known + ".");
}

/// At a wall, the momentum into it changes sign.
lw::Boundaries boundaries_of(const Problem& problem, int field) {
  if (problem.is_periodic) return lw::Boundary::periodic();
  return {{lw::Boundary::mirror(field == 2 ? -1 : 1)}, {lw::Boundary::mirror(field == 1 ? -1 : 1)}};
}

template <class Law>
lw::Tensor fastest_wave(const std::vector<lw::Grid>& fields) {
  std::vector<lw::Tensor> q;
  q.reserve(fields.size());
  for (const lw::Grid& field : fields) q.push_back(field.interior());
  return lw::max(lw::maximum(lw::abs(q[1]), lw::abs(q[2])) * Law::inverse(q[0]) + Law::celerity(q));
}

}  // namespace

std::vector<std::string> scheme_names(bool is_gas) {
  std::vector<std::string> names;
  for (const Scheme& each : schemes_for(is_gas)) names.push_back(each.name);
  return names;
}

const Problem& problem_named(const std::string& name) {
  return *find_named(problems, name, "problem");
}

Simulation::Simulation(const Problem& problem, const std::string& scheme, const lw::Shape& shape,
                       const lw::Communicator& comm)
    : is_gas_(problem.is_gas),
      comm_(comm),
      spacing_(problem.width / static_cast<double>(shape[1])) {
  if (shape.rank() != 2 || shape.size() == 0) {
    throw lw::ValueError("a simulation cannot have the shape " + lw::to_string(shape) + ".",
                         "give at least one row and one column.");
  }
  const std::vector<Scheme> schemes = schemes_for(is_gas_);
  const Scheme& chosen =
      *find_named(schemes, scheme, is_gas_ ? "scheme for gas" : "scheme for water");
  courant_ = chosen.courant;
  stencils_ = chosen.record();
  for (int k = 0; k < (is_gas_ ? Euler::fields : ShallowWater::fields); ++k) {
    const lw::GridOptions options = {
        .shape = shape, .halo = 2, .boundary = boundaries_of(problem, k), .comm = comm};
    const lw::Grid& field = fields_.emplace_back(options);
    if (chosen.stepping == Stepping::two_stages) stage_.emplace_back(options);

    const lw::Shape own = field.interior().shape();
    const lw::Shape origin = field.origin();
    const auto centre = [&](int axis, std::int64_t cell) {
      return static_cast<double>(2 * (origin[axis] + cell) + 1 - shape[axis]) * spacing_ / 2;
    };
    std::vector<float> cells(own.size());
    for (std::int64_t cell = 0; cell < std::ssize(cells); ++cell) {
      cells[cell] =
          static_cast<float>(problem.state(centre(0, cell / own[1]), centre(1, cell % own[1]))[k]);
    }
    field.interior().write(cells);
  }
}

std::vector<std::string> Simulation::field_names() const {
  if (is_gas_) return {"rho", "rho_u", "rho_v", "E"};
  return {"h", "hu", "hv"};
}

double Simulation::mass() const { return fields_[0].sum().item<double>() * spacing_ * spacing_; }

std::size_t Simulation::hash() const {
  std::string bytes;
  for (const lw::Grid& field : fields_) {
    const std::vector<float> cells = field.gather();
    bytes.append(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(float));
  }
  return std::hash<std::string>()(bytes);
}

lw::Tensor Simulation::stable_step() const {
  const lw::Tensor own =
      is_gas_ ? fastest_wave<Euler>(fields_) : fastest_wave<ShallowWater>(fields_);
  return courant_ * static_cast<float>(spacing_) / lw::all_reduce(own, lw::Reduce::max, comm_);
}

void Simulation::apply(const lw::Stencil& stencil, const std::vector<lw::Grid>& targets,
                       const lw::Tensor& dt) const {
  const auto& q = fields_;
  if (is_gas_) return stencil.apply(targets, q[0], q[1], q[2], q[3], dt, spacing_, spacing_);
  stencil.apply(targets, q[0], q[1], q[2], dt, spacing_, spacing_);
}

void Simulation::step(const lw::Tensor& dt) {
  const auto& q = fields_;
  if (!stage_.empty()) {
    apply(stencils_[0], stage_, dt);
    stencils_[1].apply(q, q[0], q[1], q[2], stage_[0], stage_[1], stage_[2], dt, spacing_,
                       spacing_);
  } else {
    for (std::size_t k = 0; k < stencils_.size(); ++k)
      apply(stencils_[(k + steps_) % stencils_.size()], q, dt);
  }
  ++steps_;
}

// The step never leaves the device. The host looks only after each batch, and sizes the next so
// that it will hardly pass the end; if it does, its last steps have no length.
void Simulation::run_until(double end, const std::function<void()>& progress) {
  constexpr double longest_batch = 64;
  for (int batch = 1; time_ < end;) {
    const auto start = static_cast<float>(end - time_);
    lw::Tensor elapsed = lw::full({}, 0.0f), left = lw::full({}, start);
    for (int k = 0; k < batch; ++k) {
      const lw::Tensor dt = lw::eval(lw::minimum(stable_step(), left));
      step(dt);
      elapsed = elapsed + dt;
      left = left - dt;
    }
    const auto taken = elapsed.item<double>();
    if (!(taken > 0)) {
      throw lw::ValueError("the solution broke down after t = " + std::to_string(time_) + ".",
                           "use a more diffusive scheme, or gentler initial data.");
    }
    time_ = left.item<float>() == 0 ? end : std::min(time_ + taken, end);
    batch = static_cast<int>(std::clamp(0.5 * (end - time_) / taken * batch, 1.0, longest_batch));
    progress();
  }
}

}  // namespace finite_volume
