# Stands in for the project in test_package.py: it compiles nothing, and installs a finished build.
cmake_minimum_required(VERSION 3.21)
project(prebuilt LANGUAGES NONE)
install(SCRIPT $ENV{LANEWISE_BUILD}/python/cmake_install.cmake COMPONENT python)
