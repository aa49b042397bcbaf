/* What a daemon says to the service manager that started it, by the protocol of sd_notify(3). */
#pragma once

/* Its sockets are open, so `systemctl start` may return. Does nothing without such a manager. */
void service_announce_ready(void);
