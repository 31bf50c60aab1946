-- What the checker needs and the product overwrites: each change of state, in order, and who made it.
-- Every process signs in under a role of its own.
CREATE TABLE audit (
    seq      bigint GENERATED ALWAYS AS IDENTITY,
    at       timestamptz NOT NULL DEFAULT app_now(),
    who      text NOT NULL DEFAULT session_user,
    what     text NOT NULL,
    name     text,
    run_id   bigint,
    position smallint,
    portfolio_id bigint,
    attempts smallint,
    was      text,
    became   text
);
CREATE INDEX ON audit (run_id, position, portfolio_id);

CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE TG_TABLE_NAME
    WHEN 'steps' THEN
        INSERT INTO audit (what, name, run_id, position, portfolio_id, attempts, was, became)
        VALUES ('step', NEW.job, NEW.run_id, NEW.position, NEW.portfolio_id, NEW.attempts, OLD.status, NEW.status);
    WHEN 'runs' THEN
        INSERT INTO audit (what, name, run_id, was, became)
        VALUES ('run', NEW.schedule_id, NEW.id, OLD.status, NEW.status);
    WHEN 'clock_lease' THEN
        INSERT INTO audit (what, name) VALUES ('lease', NEW.holder);
    WHEN 'dues' THEN
        INSERT INTO audit (what, name) VALUES ('due', NEW.schedule_id);
    WHEN 'schedulecontrol' THEN
        INSERT INTO audit (what, name) VALUES ('firing', 'control:' || NEW.graphName);
    END CASE;
    RETURN NULL;
END $$;

CREATE TRIGGER audit AFTER UPDATE ON steps FOR EACH ROW
    WHEN (OLD.status <> NEW.status OR OLD.claim <> NEW.claim) EXECUTE FUNCTION audit();
CREATE TRIGGER audit_start AFTER INSERT ON runs FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TRIGGER audit AFTER UPDATE ON runs FOR EACH ROW WHEN (OLD.status <> NEW.status) EXECUTE FUNCTION audit();
CREATE TRIGGER audit AFTER UPDATE ON clock_lease FOR EACH ROW WHEN (OLD.term <> NEW.term) EXECUTE FUNCTION audit();
CREATE TRIGGER audit AFTER INSERT ON dues FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TRIGGER audit AFTER UPDATE ON scheduleControl FOR EACH ROW
    WHEN (OLD.currentState = 'notRunning' AND NEW.currentState = 'running') EXECUTE FUNCTION audit();
