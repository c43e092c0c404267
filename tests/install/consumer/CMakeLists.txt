cmake_minimum_required(VERSION 3.21)
project(rhythm LANGUAGES CXX)

find_package(ltddm CONFIG REQUIRED)
add_executable(rhythm rhythm.cpp)
target_link_libraries(rhythm PRIVATE ltddm::ltddm)
