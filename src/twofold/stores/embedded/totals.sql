-- The pages of each kb and the chunks of each generation, since count(*) reads them all. Derived: this recounts.
CREATE TABLE IF NOT EXISTS totals (
    what TEXT NOT NULL,
    owner INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (what, owner)
) WITHOUT ROWID;
DELETE FROM totals;
INSERT INTO totals SELECT 'pages', kb, count(*) FROM pages GROUP BY kb;
INSERT INTO totals SELECT 'chunks', generation, count(*) FROM chunks GROUP BY generation;

CREATE TRIGGER IF NOT EXISTS page_counted AFTER INSERT ON pages BEGIN
    INSERT INTO totals VALUES ('pages', new.kb, 1) ON CONFLICT (what, owner) DO UPDATE SET total = total + 1;
END;
CREATE TRIGGER IF NOT EXISTS page_uncounted AFTER DELETE ON pages BEGIN
    UPDATE totals SET total = total - 1 WHERE what = 'pages' AND owner = old.kb;
END;
CREATE TRIGGER IF NOT EXISTS chunk_counted AFTER INSERT ON chunks BEGIN
    INSERT INTO totals VALUES ('chunks', new.generation, 1) ON CONFLICT (what, owner) DO UPDATE SET total = total + 1;
END;
CREATE TRIGGER IF NOT EXISTS chunk_uncounted AFTER DELETE ON chunks BEGIN
    UPDATE totals SET total = total - 1 WHERE what = 'chunks' AND owner = old.generation;
END;
