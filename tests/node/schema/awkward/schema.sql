-- The test adds the columns of columns.rs to `char`.
CREATE TABLE `char` (
    guid INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name VARCHAR(16) COLLATE utf8mb4_general_ci NOT NULL UNIQUE,
    `order` INT NOT NULL DEFAULT -3,
    `type` ENUM('pc', 'npc') NOT NULL DEFAULT 'npc',
    `rank` SMALLINT UNSIGNED NOT NULL DEFAULT 0,
    `self` VARCHAR(8) NOT NULL DEFAULT '007',
    `2nd Name` VARCHAR(8) NOT NULL DEFAULT 'it''s',
    `等级` INT NOT NULL DEFAULT 1,
    lastLogin DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00',
    slot_1 DECIMAL(5, 2) NOT NULL DEFAULT 1.5,
    slot1 VARBINARY(2) NOT NULL DEFAULT 'ab',
    gen BIT(3) NOT NULL DEFAULT b'101',
    speed FLOAT NOT NULL DEFAULT 1.5,
    floats JSON,
    changed TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
    twice INT AS (`order` * 2),
    place POINT,
    s0 INT, s1 INT, s2 INT, s3 INT, s4 INT, s5 INT, s6 INT, s7 INT, s8 INT, s9 INT
) CHARSET utf8mb4;

CREATE TABLE item (
    id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
    owner INT UNSIGNED NOT NULL,
    bag TINYINT UNSIGNED NOT NULL,
    slot TINYINT UNSIGNED NOT NULL,
    count INT NOT NULL CHECK (count > 0),
    UNIQUE (owner, bag, slot),
    FOREIGN KEY (owner) REFERENCES `char` (guid) ON DELETE CASCADE
);

CREATE TABLE gem (
    char_id INT UNSIGNED NOT NULL,
    item_id BIGINT UNSIGNED NOT NULL,
    socket TINYINT NOT NULL,
    PRIMARY KEY (char_id, item_id, socket),
    FOREIGN KEY (item_id) REFERENCES item (id) ON DELETE CASCADE
);

CREATE TABLE `match` (
    charId INT UNSIGNED NOT NULL,
    `at` DATETIME(3) NOT NULL,
    won TINYINT(1) NOT NULL,
    PRIMARY KEY (charId, `at`)
);

CREATE TABLE `order` (
    guid INT UNSIGNED NOT NULL PRIMARY KEY,
    `desc` TEXT NOT NULL,
    FOREIGN KEY (guid) REFERENCES `char` (guid)
);

-- SeaORM's derived code has associated types named like these columns.
CREATE TABLE field (
    guid INT UNSIGNED NOT NULL,
    `column` INT NOT NULL,
    err INT NOT NULL,
    PRIMARY KEY (guid, `column`)
);
