/* A job's environment, between the form of Payload.environment and a Lua table. */
#pragma once

#include <lauxlib.h>
#include <string.h>

#include "model/message.h"

void environment_push(lua_State *lua, ProtobufCBinaryData environment);
/* Of the table on top of the stack, which stays there. */
ProtobufCBinaryData environment_take(lua_State *lua, struct arena *arena);
