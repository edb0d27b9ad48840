# Against an installed wkflow: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(order LANGUAGES C)

find_package(wkflow 0.1 REQUIRED)

add_executable(order order.c)
target_compile_features(order PRIVATE c_std_11)
target_link_libraries(order PRIVATE wkflow::wkflow)
