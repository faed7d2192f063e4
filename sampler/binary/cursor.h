#pragma once

#include "fireside/base/cursor.h"
