# Lanewise declares the vendors' functions itself, so that it builds without their toolkits. Where
# their headers are at hand, these sources compare the two.
find_path(CUDA_HEADER_DIR cublasLt.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
          PATH_SUFFIXES include)
find_path(HIP_HEADER_DIR hip/hiprtc.h HINTS ${PROJECT_SOURCE_DIR}/.deps/hip-headers/usr ENV ROCM_PATH
          PATHS /opt/rocm PATH_SUFFIXES include)
foreach(vendor cuda hip)
  string(TOUPPER ${vendor}_HEADER_DIR folder)
  if(${folder})
    add_library(${vendor}_headers_check OBJECT headers/${vendor}.cpp)
    target_include_directories(${vendor}_headers_check SYSTEM PRIVATE ${${folder}})
    target_link_libraries(${vendor}_headers_check PRIVATE lanewise_test_support)
  endif()
endforeach()

if(EXISTS ${CUDA_HEADER_DIR}/cusolverDn.h)
  target_sources(cuda_headers_check PRIVATE headers/cusolver.cpp)
endif()

find_library(HIPRTC_LIBRARY hiprtc PATHS ${PROJECT_SOURCE_DIR}/.deps/hip/lib NO_DEFAULT_PATH)
if(HIPRTC_LIBRARY)
  set_property(TEST conformance.lowered_gfx90a conformance.lowered_gfx1100 fuzz.lowered_gfx90a
               fuzz.lowered_gfx1100 APPEND PROPERTY ENVIRONMENT LANEWISE_HIPRTC=${HIPRTC_LIBRARY})
endif()
