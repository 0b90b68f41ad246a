// Code that must not compile. check.py builds each `CASE` alone, and looks for the words after it.
// A case without words is one that the library cannot intercept, and gets the compiler's own error.
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

struct Point {
  float x, y;
};
#if CASE == 1  // leaves out a member
LANEWISE_STRUCT(Point, x);
#else
LANEWISE_STRUCT(Point, x, y);
#endif

struct Pair {
  lw::In<float> values;
  lw::F32 scale;
};
#if CASE == 78  // leaves out a member
LANEWISE_ARRAYS(Pair, values);
#endif

struct Undeclared {
  float x;
};

struct Table {
  float weights[3];
  int count;
};
#if CASE == 22  // leaves out a member
LANEWISE_STRUCT(Table, weights);
#endif

struct Span {
  float* data;
  int size;
};
#if CASE == 23  // in place of a pointer
LANEWISE_STRUCT(Span, data, size);
#endif

enum class Phase { solid, liquid };
using Vec3 = lw::Vec<float, 3>;

void body(lw::In<float> x, lw::InOut<int> y, lw::In<Point> points, lw::InOut<float, 2> m,
          lw::InOut<Vec3> v, lw::Var<Phase> phase) {
  auto i = lw::index();
  y[i] = lw::cast<int>(x[i] + points[i].x + m(i, i));
#if CASE == 2  // lw::if_, lw::select
  if (i > 0) y[i] = 1;
#elif CASE == 3   // lw::if_, lw::select
  y[i] = i > 0 ? 1 : 2;
#elif CASE == 4   // In array is read-only
  x[i] = 1.0f;
#elif CASE == 5   // In array is read-only
  x[i] += 1.0f;
#elif CASE == 6   // In array is read-only
  points[i].x = 1.0f;
#elif CASE == 7   // a float never becomes an integer
  y[i] = 0.5f;
#elif CASE == 8   // a float never becomes an integer
  y[i] *= 0.5;
#elif CASE == 9   // an index must be an integer
  y[x[i]] = 1;
#elif CASE == 10  // a condition must be a Bool
  lw::if_(i, [] {});
#elif CASE == 11  // pass a lambda
  lw::while_(i < 4, [] {});
#elif CASE == 12  // not a copy
  auto copy = y[i];
  lw::atomic_add(copy, 1);
#elif CASE == 13  // writable array
  lw::atomic_add(x[i], 1.0f);
#elif CASE == 14  // write m(i, j)
  m[i] = 1.0f;
#elif CASE == 15  // U64 and a signed type
  y[i] = lw::U64(1) < i;
#elif CASE == 16  // a block cannot return a value
  lw::if_(i > 0, [&] { return i; });
#elif CASE == 17  // not a kernel's parameter type
  const lw::Kernel kernel = [](float) {};
#elif CASE == 18  // a kernel returns nothing
  const lw::Kernel kernel = [](lw::F32 a) { return a; };
#elif CASE == 19  // offsets are host integers
  const lw::Stencil stencil = [](lw::Near<float> u, lw::I32 k) { return u(k); };
#elif CASE == 20  // include <lanewise/grid/mpi.hpp>
  const lw::Grid grid({.shape = 4, .comm = 0});
#elif CASE == 21  // at most 64 KiB
  const lw::Buffer<lw::Vec<float, 16385> > rows(lw::default_device(), 1);
#elif CASE == 24  // lw::cast<T>
  y[i] = (int)x[i];
#elif CASE == 25  // lw::cast<T>
  m(i, i) = static_cast<float>(i);
#elif CASE == 26  // an element has no address
  lw::atomic_add(&y[i], 1);
#elif CASE == 27  // an atomic takes one number
  lw::atomic_add(y, 1);
#elif CASE == 28  // an atomic takes one number
  lw::atomic_exchange(v[i], 1.0f);
#elif CASE == 29  // this atomic takes integers
  lw::atomic_or(m(i, i), 1);
#elif CASE == 30  // an array is not a pointer
  (y + 4)[i] = 1;
#elif CASE == 31  // an array is not a pointer
  *y = 1;
#elif CASE == 32  // write m(i, j)
  m[i][i] = m[0][i] + 1;
#elif CASE == 33  // one index for each axis
  m(i) = 1;
#elif CASE == 34  // one index for each axis
  y(i, i) = 1;
#elif CASE == 35  // lw::index<2>(); m(i, j)
  y[lw::index<2>()] = 1;
#elif CASE == 36  // takes its shape from the host
  const lw::Shared<float> tile(i);
#elif CASE == 37  // takes its shape from the host
  const lw::Shared<float> tile[256];
#elif CASE == 38  // lw::if_, lw::select
  for (int k = 0; k < i; ++k) y[k] = 1;
#elif CASE == 39  // lw::if_, lw::select
  y[i] = std::max(i, i + 1);
#elif CASE == 40  // this operation takes integers
  m(i, i) = x[i] % 2;
#elif CASE == 41  // this operation takes integers
  for (auto t : lw::range(0.0f, x[i])) m(i, i) += t;
#elif CASE == 42  // Bool has no arithmetic
  y[i] = (i > 0) + (i > 1);
#elif CASE == 43  // the condition of if_ is one Bool
  lw::if_([&] { return i > 0; }, [] {});
#elif CASE == 44  // the condition of if_ is one Bool
  lw::if_(v[i] > 0, [] {});
#elif CASE == 45  // a condition must be a Bool
  lw::if_(i > 0, [] {}).else_if(i & 1, [] {});
#elif CASE == 46  // a block is a lambda
  lw::if_(i > 0, ++i);
#elif CASE == 47  // a kernel's integer or enum
  lw::switch_(x[i]).case_(0, [] {});
#elif CASE == 48  // a case is a host integer
  lw::switch_(i).case_(y[i], [] {});
#elif CASE == 49  // its own enumerators
  lw::switch_(phase).case_(0, [] {});
#elif CASE == 50  // a number never becomes an enum
  phase = 1;
#elif CASE == 51  // an enum class is not an integer
  y[phase] = 1;
#elif CASE == 52  // do not agree
  v[i] = v[i] + lw::Vec{x[0], x[1]};
#elif CASE == 53  // do not agree
  m(i, i) = dot(v[i], lw::Vec{x[0], x[1]});
#elif CASE == 54  // do not agree
  v[i] = min(v[i], lw::Vec{x[0], x[1]});
#elif CASE == 55  // do not agree
  v[i] = lw::Var<lw::Mat<float, 3, 2> >() * v[i];
#elif CASE == 56  // is not one number
  m(i, i) = v[i];
#elif CASE == 57  // the target's members
  v[i] = 0.0f;
#elif CASE == 58  // a lane cannot index a host's
  m(i, i) = Vec3{1, 2, 3}[i];
#elif CASE == 59  // LANEWISE_STRUCT
  const lw::Kernel kernel = [](lw::In<Undeclared>) {};
#elif CASE == 60  // LANEWISE_STRUCT
  const lw::Var<Undeclared> local;
#elif CASE == 61  // not a kernel's parameter type
  const lw::Kernel kernel = [](const float*) {};
#elif CASE == 62  // in place of a pointer
  lw::Kernel([](lw::In<float>) {}).launch(1, new float);
#elif CASE == 63  // sample takes an array of rank 2
  m(i, i) = sample(x, {0.5f, 0.5f}, lw::Boundary::clamp());
#elif CASE == 64
  const float value = x[i];
#elif CASE == 65
  const int lane = lw::index();
#elif CASE == 66
  float weights[3] = {};
  m(i, i) = weights[i];
#elif CASE == 67  // is not one number
  i = v[i];
#elif CASE == 68  // the target's members
  auto sum = v[i];
  sum = 0.0f;
#elif CASE == 69  // an enum class is not an integer
  y[i] = phase;
#elif CASE == 70  // lw::if_, lw::select
  if (lw::Value(i) > 0) y[i] = 1;
#elif CASE == 71  // may not capture
  const int factor = 2;
  lw::launch_generic({}, 1, [&factor](const lw::AnyLanes&) {});
#elif CASE == 72  // cannot compare this type
  struct Setting {
    const int* table;
  };
  lw::launch_generic({}, 1, [](const lw::AnyLanes&, Setting) {}, lw::fixed(Setting{}));
#elif CASE == 73  // use lw::as_in
  lw::launch_generic({}, 1, [](const lw::AnyLanes&, const lw::AnyArray&) {}, lw::ones(1));
#elif CASE == 74  // cannot be mutable
  int calls = 0;
  y[i] = lw::function([calls](lw::I32 k) mutable { return k + ++calls; })(i);
#elif CASE == 75  // another number of arguments
  y[i] = lw::function([](lw::I32 a, lw::I32 b) { return a + b; })(i);
#elif CASE == 76  // must return kernel values
  y[i] = lw::function([](lw::I32) { return 1; })(i);
#elif CASE == 77  // cannot change a number of the host's
  int count = 0;
  lw::function([](int& n) { ++n; })(count);
#elif CASE == 90  // a Quat holds floats
  const lw::Quat<int> q{};
#elif CASE == 91  // q.rotate(v)
  const auto turned = lw::Quat<lw::F32>::identity() * lw::Vec{1.0f, 2.0f, 3.0f};
#elif CASE == 92  // made from a kernel's values
  lw::Quat<float>::from_axis_angle(lw::Vec{1.0f, 2.0f, 3.0f}, lw::F32(1.0f));
#elif CASE == 93  // polar takes a square Mat
  lw::polar(lw::Var<lw::Mat<float, 2, 3> >());
#elif CASE == 94  // a stencil returns a kernel's value
  const lw::Stencil stencil = [](lw::Near<float>) { return lw::Vec{1.0f, 2.0f}; };
#endif
}
