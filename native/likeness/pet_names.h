// Given names whose pet forms and translations no rule of spelling would find.
#pragma once

#include <string_view>

#include "common/basics.h"

namespace hashweave {

// The same number for the forms of one name, and 0 for any other word.
uint16_t pet_name_group(std::string_view word);

}  // namespace hashweave
